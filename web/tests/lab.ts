// A real controller and agents for each test, and the checks that every page must pass.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import axe from "axe-core";

const program = process.env.MUSTER_PROGRAM ?? resolve("../build/release/muster");

export class Lab {
  folder = mkdtempSync(join(tmpdir(), "dashboard-test-"));
  project = join(this.folder, "shop");
  address = "127.0.0.1:0";
  private controller?: ChildProcess;
  private env: NodeJS.ProcessEnv = { PATH: "/usr/bin:/bin", MUSTER_HOME: join(this.folder, "home") };
  private started: ChildProcess[] = [];

  muster(...words: string[]) {
    return this.musterWith(this.env.MUSTER_TOKEN, ...words);
  }

  musterWith(token: string | undefined, ...words: string[]) {
    return spawnSync(program, words, {
      env: { ...this.env, MUSTER_TOKEN: token },
      cwd: this.project,
      encoding: "utf8",
    });
  }

  /** For a lab on PostgreSQL. */
  sql(statements: string): string {
    return execFileSync("psql", ["-XqAt", "-c", statements, this.env.MUSTER_DATABASE!], { encoding: "utf8" }).trim();
  }

  async startPostgresql() {
    const folder = join(this.folder, "pg");
    mkdirSync(folder);
    this.started.push(spawn(resolve("../scripts/lib/postgresql"), [folder], { stdio: "ignore" }));
    const isReady = () => spawnSync("pg_isready", ["-q", "-h", folder, "-U", "postgres"]).status;
    await expect.poll(isReady, { intervals: [100] }).toBe(0);
    this.env.MUSTER_DATABASE = `postgresql://postgres@/postgres?host=${folder}`;
  }

  /** Starts a command, and returns what `pattern` first matches in its output. */
  start(words: string[], pattern: RegExp, env = {}): Promise<string> {
    const child = spawn(program, words, { env: { ...this.env, ...env }, cwd: this.project });
    this.started.push(child);
    let text = "";
    return new Promise((found, failed) => {
      for (const stream of [child.stdout, child.stderr]) {
        stream.on("data", (chunk) => {
          const match = pattern.exec((text += chunk));
          if (match) found(match.at(-1)!);
        });
      }
      child.on("close", () => failed(new Error(text)));
    });
  }

  token(role: string) {
    return this.muster(
      "token",
      "create",
      "--role",
      role,
      "--name",
      role,
      "--data",
      join(this.folder, "c"),
    ).stdout.trim();
  }

  /** What a command prints with --json. */
  json(...words: string[]): Record<string, unknown>[] {
    return JSON.parse(this.muster(...words, "--json").stdout);
  }

  async startController() {
    const listening = this.start(
      ["controller", "--data", join(this.folder, "c"), "--listen", this.address],
      /listening on (\S+)\s/,
    );
    this.controller = this.started.at(-1);
    this.address = await listening;
  }

  async stopController() {
    this.controller!.kill();
    await once(this.controller!, "exit");
  }

  async open(agents: string[], settings: string) {
    mkdirSync(join(this.folder, "c"), { mode: 0o700 });
    writeFileSync(join(this.folder, "c", "controller.toml"), settings);
    mkdirSync(this.project);
    await this.startController();
    const options = ["--join", this.token("agent"), "--slots", "2"];
    await Promise.all(
      agents.map((name) =>
        this.start(["agent", "--data", join(this.folder, name), "--name", name, ...options], /is connected/),
      ),
    );
    this.env.MUSTER_TOKEN = this.token("admin");
    await expect.poll(() => this.muster("agents").stdout.split("ready").length).toBe(agents.length + 1);
  }

  /** Writes a plan of shell commands, by name. */
  plan(tests: Record<string, string>) {
    const entries = Object.entries(tests).map(
      ([name, command]) => `[[test]]\nname = ${JSON.stringify(name)}\ncommand = ${JSON.stringify(command)}\n`,
    );
    this.write("muster.toml", entries.join(""));
  }

  write(name: string, content: string | Buffer) {
    writeFileSync(join(this.project, name), content);
    return join(this.project, name);
  }

  async visit(page: Page, path = "", ...options: string[]) {
    const entrance = await this.start(["ui", "--no-open", ...options], /(http:\S+)\s/);
    await page.goto(path ? `${entrance}#/${path}` : entrance);
    return entrance;
  }

  async close() {
    for (const child of this.started.reverse()) {
      if (child.kill()) await once(child, "exit");
    }
    rmSync(this.folder, { recursive: true });
  }
}

let excused: RegExp[] = [];

/** The browser logs each refusal as an error, and this test expects some. */
export const excuse = (pattern: RegExp) => excused.push(pattern);

export const test = base.extend<{
  agents: string[];
  onPostgresql: boolean;
  settings: string;
  lab: Lab;
  complaints: string[];
}>({
  agents: [["lab-1", "lab-2"], { option: true }],
  onPostgresql: [false, { option: true }],
  settings: ["", { option: true }],
  lab: async ({ agents, onPostgresql, settings }, use) => {
    const lab = new Lab();
    try {
      if (onPostgresql) await lab.startPostgresql();
      await lab.open(agents, settings);
      await use(lab);
    } finally {
      await lab.close();
    }
  },
  // It names the lab so that it ends first, while the page can still reach it.
  complaints: [
    async ({ page, lab }, use) => {
      const complaints: string[] = [];
      page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
      page.on("pageerror", (error) => complaints.push(error.message));
      page.on(
        "request",
        (request) => /^(https?:\/\/127\.0\.0\.1:|data:|file:)/.test(request.url()) || complaints.push(request.url()),
      );
      excused = [];
      await use(complaints);
      const unexpected = complaints.filter((text) => !excused.some((pattern) => pattern.test(text)));
      expect(unexpected, `with the controller at ${lab.address}`).toEqual([]);
    },
    { auto: true },
  ],
});

export const phone = { width: 390, height: 800 };

/** Checks the page at two widths, in light and in dark, and leaves screenshots in test-results/. */
export async function inspect(page: Page, name: string, { fullPage = true } = {}) {
  await page.evaluate(axe.source);
  const looks = [
    ["phone", "dark"],
    ["phone", "light"],
    ["desktop", "dark"],
    ["desktop", "light"],
  ] as const;
  for (const [index, [width, colorScheme]] of looks.entries()) {
    await page.setViewportSize(width === "phone" ? phone : { width: 1280, height: 800 });
    await page.emulateMedia({ colorScheme });
    await expect.poll(() => page.evaluate(overflowing), `what runs off the edge on a ${width}`).toEqual([]);
    // axe is slow, and these two have each width and each scheme.
    if (index === 0 || index === 3) {
      const options = { preload: false, resultTypes: ["violations"] };
      const { violations } = (await page.evaluate(`axe.run(${JSON.stringify(options)})`)) as axe.AxeResults;
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
    }
    await page.screenshot({ path: `test-results/${name}-${width}-${colorScheme}.png`, fullPage, caret: "initial" });
  }
}

const overflowing = () =>
  [...document.querySelectorAll("html, pre, .table.stacks")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.outerHTML.slice(0, 200));
