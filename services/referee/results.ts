import { isDeepStrictEqual } from "node:util";
import { type Archive, replayFile, resultFile } from "../../platform/archive/archive.ts";
import type { Job } from "../../platform/jobs/jobs.ts";
import { milestoneInterval } from "../../platform/milestones.ts";
import { hasCode } from "../../proto/errors.ts";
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
  const known = await readResult(archive, matchId);
  const file = await CaseFile.read(parts, matchId).catch((error) => {
    if (!known || !hasCode(error, "unknown-match")) throw error;
  });
  const vote = file?.match.outcome;
  if (!vote && !known) throw new Error("The store has lost the match's outcome");
  if (!vote || file.whole.archived) return undefined;
  const asVoted = await file.replay(file.log.nextFrame, { outcome: vote });
  // Before any game code runs. It must not replace what another run of this job has verified.
  const first = await archive.create(replayFile(matchId), asVoted);
  const mine = known ? undefined : await decide(parts, file, vote);
  const won = mine && (await archive.create(resultFile(matchId), bytesOfDocument(mine.result)));
  const standing = won ? mine.result : await readResult(archive, matchId);
  // Another run, overlapping or cut short, may have stored another replay. Where the vote stands, so must its replay.
  const settled = won && (mine.verified || (first && !mine.result.refereeError));
  if (!settled && standing && agrees(standing, vote)) await archive.put(replayFile(matchId), asVoted);
  return won ? mine.result : undefined;
}

const readResult = (archive: Archive, matchId: string) => readDocument<MatchResult>(archive, resultFile(matchId));

const agrees = ({ verdict, frame, result }: MatchResult, outcome: Outcome): boolean =>
  verdict === outcome.verdict && frame === outcome.frame && isDeepStrictEqual(result, outcome.result);

async function decide(
  parts: JobParts,
  file: CaseFile,
  vote: Outcome,
): Promise<{ result: MatchResult; verified: boolean }> {
  const { setup } = file.match;
  const matchId = setup.id;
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
  return { result, verified: judge !== undefined && refereeError === undefined };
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
  // Another run of this job may have ended meanwhile, and the replay must not contradict its result.
  const stored = await readResult(archive, id);
  if (!stored || agrees(stored, outcome)) await archive.put(replayFile(id), replay);
  return outcome;
}
