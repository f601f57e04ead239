import { isDeepStrictEqual } from "node:util";
import { type Archive, replayFile, resultFile } from "../../platform/archive/archive.ts";
import type { Job } from "../../platform/jobs/jobs.ts";
import { milestoneInterval } from "../../platform/milestones.ts";
import type { MatchResult } from "../../proto/gen/backend.ts";
import type { Outcome } from "../../proto/match.ts";
import type { Keyframe } from "../../proto/replay.ts";
import { CaseFile, multiples } from "./case-file.ts";
import type { JobParts } from "./parts.ts";
import { type Judge, JudgeFailed } from "./protocol.ts";

/** A build that a referee had may be missing for a while, as in a deploy. */
const BUILD_PATIENCE_MS = 5 * 60_000;

export const bytesOfDocument = (document: object): Uint8Array =>
  Buffer.from(`${JSON.stringify({ v: 1, ...document }, null, 1)}\n`);

/** A stored report or result names its files as the archive does. They become links when it is read. */
export const writeDocument = (archive: Archive, name: string, document: object): Promise<void> =>
  archive.put(name, bytesOfDocument(document));

export async function readDocument<Document>(archive: Archive, name: string): Promise<Document | undefined> {
  const bytes = await archive.get(name);
  if (!bytes) return undefined;
  const { v: _, ...document } = JSON.parse(new TextDecoder().decode(bytes));
  return document;
}

/**
 * Stores an ended match's replay and result. The first result that is stored stands, so the studio never hears of two.
 * Returns the result if it is new.
 */
export async function archiveMatch(parts: JobParts, { matchId }: Job): Promise<MatchResult | undefined> {
  const { archive } = parts;
  if (await archive.get(resultFile(matchId))) return undefined;
  const file = await CaseFile.read(parts, matchId);
  const { outcome: vote, setup } = file.match;
  if (!vote) throw new Error("The store has lost the match's outcome");
  if (file.whole.archived) return undefined;
  const asVoted = await file.replay(file.log.nextFrame, { outcome: vote });
  // Before any game code runs. It must not replace what another run of this job has verified.
  const first = await archive.create(replayFile(matchId), asVoted);
  const judge = await file.findJudge();
  let outcome = vote;
  let refereeError: string | undefined;
  try {
    if (judge) outcome = await verify(parts, file, judge, vote);
    else if (file.whole.refereed) {
      const Failure = parts.runtime.wallMs() - file.whole.endedMs < BUILD_PATIENCE_MS ? Error : JudgeFailed;
      throw new Failure("The referee no longer has the build");
    }
  } catch (error) {
    if (!(error instanceof JudgeFailed)) throw error;
    refereeError = error.message;
    parts.log.warn({ match: matchId, build: setup.build, cause: refereeError }, "The referee could not verify a match");
  }
  const result: MatchResult = {
    matchId,
    queue: setup.queue,
    build: setup.build,
    verdict: outcome.verdict,
    frame: outcome.frame,
    result: outcome.result,
    reason: outcome.reason,
    ...file.seatsAt(outcome),
    overruled:
      vote.result !== undefined && (vote.frame !== outcome.frame || !isDeepStrictEqual(vote.result, outcome.result)),
    refereeError,
    replayUrl: replayFile(matchId),
    endedAt: new Date(file.whole.endedMs).toISOString(),
  };
  const won = await archive.create(resultFile(matchId), bytesOfDocument(result));
  // Where the vote stands, the replay that is there may be of a run that verified the match, or of an outcome since lost.
  const verified = judge !== undefined && refereeError === undefined;
  if (won ? !verified && !first : verified && (await contradicts(archive, matchId, outcome)))
    await archive.put(replayFile(matchId), asVoted);
  return won ? result : undefined;
}

/** Another run of this job may have ended meanwhile, and the replay must agree with its result. */
async function contradicts(archive: Archive, matchId: string, { verdict }: Outcome): Promise<boolean> {
  const stored = await readDocument<MatchResult>(archive, resultFile(matchId));
  return stored !== undefined && stored.verdict !== verdict;
}

/** Plays the whole match, and stores its replay again with the referee's own checksums, keyframes and outcome. */
async function verify({ archive, gzip }: JobParts, file: CaseFile, judge: Judge, vote: Outcome): Promise<Outcome> {
  const { id, rules } = file.match.setup;
  const until = file.log.nextFrame;
  const keyframes: Keyframe[] = [];
  const heard = await file.hear(judge, {
    until,
    checksumsAt: multiples(rules.checksumInterval, 0, until),
    statesAt: multiples(milestoneInterval(rules), 0, until),
    async onState(frame, state) {
      const gzipped = await gzip.pack(state);
      if (frame % milestoneInterval(rules, gzipped.length) === 0) keyframes.push({ frame, gzipped });
    },
  });
  const { result, ...unproven } = vote;
  const outcome = heard.outcome ?? (result === undefined ? vote : { ...unproven, verdict: "disputed" });
  const replay = await file.replay(until, { checksums: heard.checksums, keyframes, outcome });
  if (!(await contradicts(archive, id, outcome))) await archive.put(replayFile(id), replay);
  return outcome;
}
