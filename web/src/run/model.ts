// A run, folded from the pages of its log.
import { useEffect, useState } from "preact/hooks";
import { ApiError, call, type Outcome, pause, type RunSummary } from "../api";
import { isFailure, outcomes } from "../format";

export interface Problem {
  severity: "failure" | "incomplete" | "note" | "no_tests";
  source: string;
  message: string;
  output: string;
  agent: string;
}

export interface Artifact {
  test: number | null;
  path: string;
  hash: string;
  size: number;
}

export interface Phase {
  kind: "queueing" | "shipping" | "set_up" | "listing" | "host_start" | "fixture" | "tear_down";
  agent: string;
  slot: number | null;
  source: string;
  started_at: number;
  duration_s: number;
}

/** What its name adds to its test's, its outcome, duration, message and output key. */
type CaseAttempt = [string, Outcome, number, string, string];

/** What its name adds to its test's, its outcome, and whether it is quarantined. */
type CaseVerdict = [string, Outcome, boolean];

export interface LogPage {
  run: RunSummary;
  next: number;
  ended: boolean;
  listed: { source: string; configuration: string; tests: [string, number, boolean][] }[];
  attempts: [number, Outcome, number, string, number, number, number, number, string, string, CaseAttempt[]?][];
  /** A null outcome withdraws the test's verdict. */
  verdicts: [number, Outcome | null, string, CaseVerdict[]?][];
  problems: Problem[];
  artifacts: Artifact[];
  phases: Phase[];
}

/** A report file holds its run, and what the dashboard would fetch on demand. */
export interface Report {
  log: LogPage;
  outputs: Record<string, Output>;
  files: Record<string, string>;
}

export interface Output {
  message: string;
  output: string;
}

export interface Attempt {
  test: Test;
  outcome: Outcome;
  duration: number;
  agent: string;
  slot: number;
  start: number;
  message: string;
  outputKey: string;
  previous?: Attempt;
}

export interface Test {
  /** Of the listed test that it is, or is a case of. */
  id: number;
  /** Names it in a link. */
  key: string;
  name: string;
  source: string;
  configuration: string;
  repetition: number;
  quarantined: boolean;
  searchText: string;
  outcome?: Outcome;
  reason: string;
  attempts: Attempt[];
  /** If there are any, they are counted and shown in its place. */
  cases?: Test[];
}

export class Run {
  listed: Test[] = [];
  /** The listed tests, with their cases in the place of those that have some. */
  tests: Test[] = [];
  attempts: Attempt[] = [];
  problems: Problem[] = [];
  artifacts: Artifact[] = [];
  phases: Phase[] = [];
  configurations = new Set<string>();
  counts = new Map<Outcome, number>();
  /** Changes whenever any of the above does. */
  version = 0;
  private lastInProcess = new Map<string, Attempt>();
  private attemptsOfCases = new Map<string, Attempt[]>();

  constructor(
    public summary: RunSummary,
    readonly report?: Report,
  ) {}

  add(page: LogPage): this {
    this.summary = page.run;
    this.version = page.next;
    for (const { source, configuration, tests } of page.listed) {
      this.configurations.add(configuration);
      for (const [name, repetition, quarantined] of tests) {
        const id = this.listed.length;
        const searchText = `${name} ${source} ${configuration}`.toLowerCase();
        this.listed.push({
          id,
          key: String(id),
          name,
          source,
          configuration,
          repetition,
          quarantined,
          searchText,
          reason: "",
          attempts: [],
        });
      }
    }
    for (const [id, outcome, duration, agent, slot, start, host, , message, outputKey, cases] of page.attempts) {
      const test = this.listed[id];
      const process = `${host} ${agent}`;
      const previous = this.lastInProcess.get(process);
      const attempt = { test, outcome, duration, agent, slot, start, message, outputKey, previous };
      this.lastInProcess.set(process, attempt);
      test.attempts.push(attempt);
      this.attempts.push(attempt);
      for (const one of cases ?? []) this.addCaseAttempt(attempt, one);
    }
    for (const [id, outcome, reason, cases] of page.verdicts) {
      const test = this.listed[id];
      this.count(test, -1);
      test.outcome = outcome ?? undefined;
      test.reason = reason;
      test.cases = undefined;
      test.cases = cases?.map((verdict, index) => this.caseOf(test, verdict, index));
      this.count(test, 1);
    }
    if (page.listed.length + page.verdicts.length > 0) this.tests = this.listed.flatMap((test) => test.cases ?? test);
    this.problems = this.problems.concat(page.problems);
    this.artifacts = this.artifacts.concat(page.artifacts);
    this.phases = this.phases.concat(page.phases);
    return this;
  }

  /** The test that a link names. Of a test with cases it opens the one called `name`, or else the most telling. */
  find(key: string, name?: string): Test | undefined {
    const [id, index] = key.split(".").map(Number);
    const test: Test | undefined = this.listed[id];
    const cases = test?.cases;
    if (!cases) return test;
    return (
      cases[index] ??
      cases.find((one) => one.name === name) ??
      cases.find((one) => one.outcome === test.outcome) ??
      cases[0]
    );
  }

  private count(test: Test, change: number) {
    for (const { outcome } of test.cases ?? [test]) {
      if (outcome) this.counts.set(outcome, (this.counts.get(outcome) ?? 0) + change);
    }
  }

  private addCaseAttempt(whole: Attempt, [suffix, outcome, duration, message, outputKey]: CaseAttempt) {
    const key = `${whole.test.id} ${suffix}`;
    const attempt = { ...whole, outcome, duration, message, outputKey };
    this.attemptsOfCases.set(key, [...(this.attemptsOfCases.get(key) ?? []), attempt]);
  }

  private caseOf(test: Test, [suffix, outcome, quarantined]: CaseVerdict, index: number): Test {
    const name = test.name + suffix;
    return {
      ...test,
      key: `${test.id}.${index}`,
      name,
      outcome,
      quarantined: suffix ? quarantined : test.quarantined,
      searchText: `${name} ${test.source} ${test.configuration}`.toLowerCase(),
      attempts: this.attemptsOfCases.get(`${test.id} ${suffix}`) ?? test.attempts,
    };
  }
}

const outcomeWords = Object.fromEntries(outcomes.map((outcome) => [outcome, outcome.split("_")]));

/** The name that a test has in all its configurations. A Playwright test's own starts with its project. */
export function commonName({ name, configuration }: Test): string {
  const [prefix, project] = /^\[(.*?)\] /.exec(name) ?? [];
  return prefix && `,${configuration},`.includes(`,project=${project},`) ? name.slice(prefix.length) : name;
}

export const titleOf = (test: Test) =>
  commonName(test) +
  (test.configuration && ` [${test.configuration}]`) +
  (test.repetition ? ` #${test.repetition}` : "");

export const isTroubled = ({ outcome }: Test) => isFailure(outcome) || outcome === "flaky" || outcome === "not_run";

/** Whether a word in lower case is in its name, source or configuration, is of its outcome, or is in a message. */
export const matches = (test: Test, word: string) =>
  test.searchText.includes(word) ||
  (test.outcome !== undefined && (test.outcome === word || outcomeWords[test.outcome].includes(word))) ||
  test.reason.toLowerCase().includes(word) ||
  test.attempts.some(({ message }) => message !== "" && message.toLowerCase().includes(word));

/** Follows a run to its end. A finished run shows only once all of it has come, so that no count is ever wrong. */
export function useRun(id: string): { run?: Run; error?: ApiError } {
  const [state, setState] = useState<{ run?: Run; error?: ApiError }>({});
  useEffect(() => {
    let wanted = true;
    let run: Run | undefined;
    void (async () => {
      while (wanted) {
        try {
          const page = await call<LogPage>(
            `runs/${run?.summary.id ?? encodeURIComponent(id)}/log?from=${run?.version ?? 0}`,
          );
          const isBehind = page.next !== (run?.version ?? 0) && page.attempts.length + page.listed.length > 0;
          run = (run ?? new Run(page.run)).add(page);
          if (wanted && (page.ended || page.run.exit_code === null)) setState({ run });
          if (page.ended) return;
          if (page.run.exit_code === null) await pause(isBehind ? 0.1 : 0.4);
        } catch (error) {
          if (wanted) setState({ run, error: error as ApiError });
          if ((error as ApiError).status === 404) return;
          await pause(2);
        }
      }
    })();
    return () => (wanted = false);
  }, [id]);
  return state;
}
