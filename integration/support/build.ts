import { execSync } from "node:child_process";

/** Tests that start the `tickmesh` binary run what a user would. */
export default function build(): void {
  execSync("npm run --silent build", { stdio: "inherit" });
}
