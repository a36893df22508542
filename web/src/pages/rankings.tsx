import { query, useApi } from "../api";
import { duration, number } from "../format";
import { Await, Empty, Table, Title } from "../parts";
import { link } from "../route";

interface Ranked {
  project: string;
  source: string;
  name: string;
  configuration: string;
  duration_s: number;
  runs: number;
  failures: number;
  flakes: number;
}

function Ranking({ kind, project, ifEmpty }: { kind: string; project?: string; ifEmpty: string }) {
  return (
    <Await of={useApi<Ranked[]>(`tests/${kind}?${query({ project, limit: 20 })}`)}>
      {(tests) =>
        tests.length === 0 ? (
          <Empty title="None">{ifEmpty}</Empty>
        ) : (
          <Table headings={["Test", "Source", "Project", "#Takes", "#Runs", "#Failed", "#Flaky"]}>
            {tests.map(({ project, source, name, ...test }) => (
              <tr>
                <td class="name">
                  <a href={link("test", { project, source, name })}>{name}</a>{" "}
                  <span class="dim">{test.configuration}</span>
                </td>
                <td class="dim">{source}</td>
                <td>{project}</td>
                <td class="number">{duration(test.duration_s)}</td>
                {[test.runs, test.failures, test.flakes].map((count) => (
                  <td class="number">{number(count)}</td>
                ))}
              </tr>
            ))}
          </Table>
        )
      }
    </Await>
  );
}

export const RankingsPage = ({ params }: { params: Record<string, string> }) => (
  <>
    <Title text="Tests" />
    <h2>Flakiest</h2>
    <Ranking
      kind="flaky"
      project={params.project}
      ifEmpty="A test is flaky when it passes only on a retry (--retries)."
    />
    <h2>Slowest</h2>
    <Ranking kind="slow" project={params.project} ifEmpty="No test has run yet." />
  </>
);
