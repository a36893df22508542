// The three ways to look through a run's tests: by cause of failure, as a list, and by configuration.
import { useMemo, useRef } from "preact/hooks";
import { useApi } from "../api";
import { counted, duration, groupBy, isFailure } from "../format";
import { Badge, Empty, Some, Table, Text } from "../parts";
import { linkWith } from "../route";
import { Evidence } from "./evidence";
import { commonName, isTroubled, type Problem, type Run, type Test, titleOf } from "./model";

interface Props {
  run: Run;
  tests: Test[];
  opened?: Test;
}

const toggle = (test: Test, opened?: Test) =>
  linkWith({ test: test === opened ? undefined : test.key, name: undefined });

/** Brings an opened test into view, unless the reader can already see it and some of what follows. */
function reveal(row: HTMLElement | null) {
  // The page that it is on must have been laid out first.
  requestAnimationFrame(() => {
    const top = row?.getBoundingClientRect().top ?? 0;
    if (top < 0 || top > innerHeight * 0.7) row?.scrollIntoView();
  });
}

/** The controller's limit. */
const mostPrecedents = 50;

/** By key, what earlier runs say of each failure among `tests`, or beyond the first few only of the opened one. */
function usePrecedents({ run, tests, opened }: Props): Map<string, string> {
  const failed = tests.filter(
    (test, index) => isFailure(test.outcome) && (index < mostPrecedents - 1 || test === opened),
  );
  const asked = failed.map(({ id, source, name, configuration }) => ({
    source,
    name,
    configuration,
    parent: run.listed[id].name,
  }));
  const path = run.report || failed.length === 0 ? undefined : `runs/${run.summary.id}/precedents`;
  const texts = useApi<string[]>(path, 0, undefined, { tests: asked }).value;
  // What is known stays on the page while a live run's next failure is asked about.
  const known = useRef(new Map<string, string>()).current;
  texts?.forEach((text, index) => known.set(failed[index].key, text));
  return known;
}

function TestRows({ run, tests, opened }: Props) {
  const precedents = usePrecedents({ run, tests, opened });
  return (
    <Table headings={["Outcome", "Test", "Source", "Agent", "#Time"]}>
      {tests.map((test) => {
        const last = test.attempts.at(-1);
        return [
          <tr key={test.key} ref={test === opened ? reveal : undefined}>
            <td class="tight">
              <Badge of={test.outcome ?? "waiting"} /> {test.quarantined && <span class="dim">quarantined</span>}
            </td>
            <td class="name">
              <a href={toggle(test, opened)} aria-expanded={test === opened}>
                {titleOf(test)}
              </a>
              {isFailure(test.outcome) && <div class="dim">{precedents.get(test.key)}</div>}
            </td>
            <td class="dim">{test.source}</td>
            <td>{last?.agent}</td>
            <td class="number">{last && duration(last.duration)}</td>
          </tr>,
          test === opened && (
            <tr key={`${test.key} evidence`}>
              <td colSpan={5} class="whole">
                <Evidence run={run} test={test} />
              </td>
            </tr>
          ),
        ];
      })}
    </Table>
  );
}

const TestTable = ({ run, tests, opened, step }: Props & { step: number }) => (
  <Some of={tests} pinned={opened} step={step}>
    {(shown) => <TestRows run={run} tests={shown} opened={opened} />}
  </Some>
);

const messageOf = (test: Test) =>
  test.reason || test.attempts.filter((attempt) => isFailure(attempt.outcome)).at(-1)?.message || "No message";

/** Messages that differ only in their numbers, addresses and quoted values are similar. */
const causeOf = (test: Test) =>
  messageOf(test).replace(/(status|signal) \d+|"[^"\n]*"|'[^'\n]*'|0x[0-9a-f]+|\d+(\.\d+)?/gi, (text, kept) =>
    kept ? text : "_",
  );

export const ProblemCard = ({ problem }: { problem: Problem }) => (
  <section class={`card ${problem.severity === "note" ? "" : "bad"}`}>
    <p>
      <Badge of={problem.severity === "failure" ? "error" : problem.severity} />{" "}
      {problem.source && <strong>{problem.source}: </strong>}
      {problem.message} {problem.agent && <span class="dim">({problem.agent})</span>}
    </p>
    {problem.output && <Text>{problem.output}</Text>}
  </section>
);

export function Failures({ run, tests, opened }: Props) {
  const causes = useMemo(() => {
    const troubled = tests.filter(isTroubled);
    const weight = (group: Test[]) => (group.some((test) => isFailure(test.outcome)) ? 1e9 : 0) + group.length;
    return [...groupBy(troubled, causeOf).values()].sort((a, b) => weight(b) - weight(a));
  }, [tests]);
  const errors = run.problems.filter((problem) => problem.severity !== "note");
  const notes = run.problems.filter((problem) => problem.severity === "note");
  return (
    <>
      {errors.map((problem) => (
        <ProblemCard problem={problem} />
      ))}
      <Some of={causes} pinned={opened && causes.find((group) => group.includes(opened))} step={20}>
        {(shown) =>
          shown.map((group) => (
            <section key={group[0].key} class="card">
              <h2>{group.length === 1 ? "One test" : `${counted(group.length, "test")} with a similar message`}</h2>
              <Text>{messageOf(group[0])}</Text>
              <TestTable run={run} tests={group} opened={opened} step={5} />
            </section>
          ))
        }
      </Some>
      {errors.length + causes.length === 0 && (
        <Empty title={tests.length < run.tests.length ? "No failure matches" : "No failures"}>
          {run.summary.exit_code === null ? "Any will appear here as they happen." : "The other tabs have the details."}
        </Empty>
      )}
      {notes.map((problem) => (
        <ProblemCard problem={problem} />
      ))}
    </>
  );
}

export function TestList({ run, tests, opened }: Props) {
  const ordered = useMemo(
    () => tests.filter((test) => isFailure(test.outcome)).concat(tests.filter((test) => !isFailure(test.outcome))),
    [tests],
  );
  if (tests.length === 0)
    return <Empty title="No test matches">Search by name, source, configuration, outcome or message.</Empty>;
  return <TestTable run={run} tests={ordered} opened={opened} step={100} />;
}

export function Grid({ run, tests }: Props) {
  const rows = useMemo(() => {
    const differs = (row: Test[]) => Number(row.some((test) => test.outcome !== row[0].outcome));
    const all = [...groupBy(tests, (test) => `${test.source}\n${commonName(test)}`).values()];
    return all.filter(differs).concat(all.filter((row) => !differs(row)));
  }, [tests]);
  const columns = [...run.configurations].sort();
  return (
    <Some of={rows} step={100}>
      {(shown) => (
        <Table headings={["Test", ...columns.map((column) => column || "No configuration")]}>
          {shown.map((row) => (
            <tr key={row[0].key}>
              <td class="name">{commonName(row[0])}</td>
              {columns.map((column) => (
                <td>
                  {row
                    .filter((test) => test.configuration === column)
                    .map((test) => (
                      <a href={linkWith({ tab: "tests", test: test.key })}>
                        <Badge of={test.outcome ?? "waiting"} />
                      </a>
                    ))}
                </td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </Some>
  );
}
