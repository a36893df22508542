// Tables of what a project's latest runs say of its tests.
import { query, useApi } from "../api";
import { counted, duration, number } from "../format";
import { Await, Table } from "../parts";
import { link } from "../route";

export interface Figures {
  project: string;
  source: string;
  name: string;
  runs: number;
  failed_runs: number;
  red_runs: number;
  flaky_runs: number;
  total_s: number;
  mean_s: number;
  longest_s: number;
  before_s?: number;
  now_s?: number;
}

const columns = {
  Project: (test: Figures) => test.project,
  "#Failed in": (test: Figures) => `${number(test.failed_runs)} of ${counted(test.runs, "run")}`,
  "#Flaky in": (test: Figures) => `${number(test.flaky_runs)} of ${counted(test.runs, "run")}`,
  "#Red runs": (test: Figures) => number(test.red_runs),
  "#Total": (test: Figures) => duration(test.total_s),
  "#Mean": (test: Figures) => test.runs > 0 && duration(test.mean_s),
  "#Longest": (test: Figures) => test.runs > 0 && duration(test.longest_s),
  "#Before": (test: Figures) => duration(test.before_s ?? 0),
  "#Now": (test: Figures) => duration(test.now_s ?? 0),
};

type Column = keyof typeof columns;

export const FigureTable = ({ tests, shown }: { tests: Figures[]; shown: Column[] }) => (
  <Table headings={["Test", "Source", ...shown]}>
    {tests.map((test) => (
      <tr>
        <td class="name">
          <a href={link("test", { project: test.project, source: test.source, name: test.name })}>{test.name}</a>
        </td>
        <td class="dim">{test.source}</td>
        {shown.map((column) => (
          <td class={column.startsWith("#") ? "number" : ""}>{columns[column](test)}</td>
        ))}
      </tr>
    ))}
  </Table>
);

type Kind = "failing" | "flaky" | "costly" | "slower";

const rankings: [Kind, string, Column[], string][] = [
  ["failing", "Fail most often", ["#Failed in", "#Red runs"], "No test has failed."],
  ["flaky", "Pass only on a retry", ["#Flaky in"], "No test has needed a retry (--retries) to pass."],
  ["costly", "Cost the most time", ["#Total", "#Mean", "#Longest"], "No test has run."],
  ["slower", "Became slower", ["#Before", "#Now"], "No test takes half as long again as it did."],
];

export function Rankings({ project, limit }: { project: string; limit: number }) {
  type Reply = Record<Kind, Figures[]> & { complete: boolean; runs: number };
  return (
    <Await of={useApi<Reply>(`rankings?${query({ project, limit })}`, 1, ({ complete }) => !complete)}>
      {(reply) => (
        <>
          <p class="dim">
            These rankings are of the latest {counted(reply.runs, "run")}, on any branch.
            {!reply.complete && " Others are still being read…"}
          </p>
          {rankings.map(([kind, title, shown, ifEmpty]) => (
            <section aria-label={title}>
              <h2>{title}</h2>
              {reply[kind].length > 0 ? (
                <FigureTable tests={reply[kind]} shown={shown} />
              ) : (
                <p class="dim">{ifEmpty}</p>
              )}
            </section>
          ))}
        </>
      )}
    </Await>
  );
}
