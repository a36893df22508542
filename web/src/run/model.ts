// A run, folded from the pages of its log.
import { useEffect, useState } from "preact/hooks";
import { ApiError, call, type Outcome, pause, type RunSummary } from "../api";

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

export interface LogPage {
  run: RunSummary;
  next: number;
  ended: boolean;
  listed: { source: string; configuration: string; tests: [string, number, boolean][] }[];
  attempts: [number, Outcome, number, string, number, number, number, number, string, string][];
  /** A null outcome withdraws the test's verdict. */
  verdicts: [number, Outcome | null, string][];
  problems: Problem[];
  artifacts: Artifact[];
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
  setUp: number;
  /** Inferred from the gap before it; see schedule.ts. */
  startUp: number;
  message: string;
  outputKey: string;
  previous?: Attempt;
}

export interface Test {
  id: number;
  name: string;
  source: string;
  configuration: string;
  repetition: number;
  quarantined: boolean;
  searchText: string;
  outcome?: Outcome;
  reason: string;
  attempts: Attempt[];
}

export class Run {
  tests: Test[] = [];
  attempts: Attempt[] = [];
  problems: Problem[] = [];
  artifacts: Artifact[] = [];
  configurations = new Set<string>();
  counts = new Map<Outcome, number>();
  /** Changes whenever any of the above does. */
  version = 0;
  private lastInProcess = new Map<string, Attempt>();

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
        const id = this.tests.length;
        const searchText = `${name} ${source} ${configuration}`.toLowerCase();
        this.tests.push({
          id,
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
    for (const [id, outcome, duration, agent, slot, start, host, setUp, message, outputKey] of page.attempts) {
      const test = this.tests[id];
      const process = `${host} ${agent}`;
      const previous = this.lastInProcess.get(process);
      const attempt = { test, outcome, duration, agent, slot, start, setUp, startUp: 0, message, outputKey, previous };
      this.lastInProcess.set(process, attempt);
      test.attempts.push(attempt);
      this.attempts.push(attempt);
    }
    for (const [id, outcome, reason] of page.verdicts) {
      const test = this.tests[id];
      if (test.outcome) this.counts.set(test.outcome, (this.counts.get(test.outcome) ?? 0) - 1);
      if (outcome) this.counts.set(outcome, (this.counts.get(outcome) ?? 0) + 1);
      test.outcome = outcome ?? undefined;
      test.reason = reason;
    }
    this.problems = this.problems.concat(page.problems);
    this.artifacts = this.artifacts.concat(page.artifacts);
    return this;
  }
}

export const titleOf = (test: Test) =>
  test.name + (test.configuration && ` [${test.configuration}]`) + (test.repetition ? ` #${test.repetition}` : "");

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
