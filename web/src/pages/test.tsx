import { type Outcome, query, useApi } from "../api";
import { Chart } from "../chart";
import { counted, duration, groupBy, isFailure, moment } from "../format";
import { Await, Badge, Empty, Some, Table, Title } from "../parts";
import { link } from "../route";

interface Result {
  run: number;
  test: number;
  at: string;
  outcome: Outcome;
  duration_s: number;
  agent: string;
  configuration: string;
  after: string;
}

interface History {
  complete: boolean;
  results: Result[];
}

const circumstances = {
  agent: "on the agent",
  configuration: "in the configuration",
  after: "straight after",
} as const;
const failed = (results: Result[]) => results.filter((result) => isFailure(result.outcome)).length;

/** The circumstances that hold for nearly all failures, and in which the test fails far more often than otherwise. */
function patternsIn(results: Result[]): string[] {
  const failures = failed(results);
  return Object.entries(circumstances).flatMap(([key, phrase]) =>
    [...groupBy(results, (result) => result[key as keyof typeof circumstances])].flatMap(([value, inside]) => {
      const [here, outside] = [failed(inside), results.length - inside.length];
      const follows =
        value &&
        here >= 2 &&
        here >= 0.9 * failures &&
        outside >= 2 &&
        here / inside.length >= (5 * (failures - here)) / outside;
      return follows
        ? [
            `It failed ${here} of ${inside.length} times ${phrase} ${value}, and ${failures - here} of ${outside} otherwise.`,
          ]
        : [];
    }),
  );
}

function Results({ results }: { results: Result[] }) {
  const patterns = patternsIn(results);
  const oldestFirst = [...results].reverse();
  const points = (wanted: boolean) =>
    oldestFirst.map((result) => (isFailure(result.outcome) === wanted ? result.duration_s : null));
  const linkTo = (result: Result) => link(`runs/${result.run}`, { tab: "tests", test: result.test });
  return (
    <>
      <section class={`card ${patterns.length > 0 ? "bad" : ""}`}>
        <h2>
          {counted(failed(results), "failure")} in {counted(results.length, "attempt")}
        </h2>
        {patterns.map((pattern) => (
          <p>{pattern}</p>
        ))}
        {patterns.length === 0 && failed(results) > 1 && <p>They follow no one agent, configuration or predecessor.</p>}
      </section>
      <Chart
        title="Duration of each attempt, oldest first"
        xLabel="Attempt"
        x={oldestFirst.map((_result, index) => index + 1)}
        format={duration}
        series={[
          { label: "Passed", colour: "good", values: points(false), style: "points" },
          { label: "Failed", colour: "bad", values: points(true), style: "points" },
        ]}
      />
      <Some of={results} step={25}>
        {(shown) => (
          <Table headings={["Outcome", "Run", "When", "Agent", "Configuration", "Ran after", "#Time"]}>
            {shown.map((result) => (
              <tr>
                <td class="tight">
                  <Badge of={result.outcome} />
                </td>
                <td>
                  <a href={linkTo(result)}>Run {result.run}</a>
                </td>
                <td class="dim">{moment(result.at)}</td>
                <td>{result.agent}</td>
                <td>{result.configuration}</td>
                <td class="name">{result.after}</td>
                <td class="number">{duration(result.duration_s)}</td>
              </tr>
            ))}
          </Table>
        )}
      </Some>
    </>
  );
}

export function TestPage({ params: { project, source, name } }: { params: Record<string, string> }) {
  const history = useApi<History>(`results?${query({ project, source, name })}`, 0.5, ({ complete }) => !complete);
  return (
    <>
      <Title text={name ?? "Test"} />
      <p class="dim">
        {source} · {project} {history.value?.complete === false && "· still reading older runs…"}
      </p>
      <Await of={history}>
        {({ results, complete }) =>
          results.length > 0 ? (
            <Results results={results} />
          ) : (
            complete && <Empty title="No results">It has not run in the latest finished runs of its project.</Empty>
          )
        }
      </Await>
    </>
  );
}
