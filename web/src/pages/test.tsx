import { type Me, type Outcome, query, useApi } from "../api";
import { Chart } from "../chart";
import { counted, duration, isFailure, moment } from "../format";
import { countFailures, patternsIn, type Result } from "../history/patterns";
import { TestQuarantine } from "../history/quarantine";
import { Await, Badge, Empty, Some, Table, Title } from "../parts";
import { link } from "../route";

interface History {
  complete: boolean;
  results: Result[];
}

/** Whole milliseconds would give a quick test's axis the same label twice. */
const fineDuration = (seconds: number) =>
  seconds < 0.01 ? `${Number((seconds * 1000).toFixed(3))} ms` : duration(seconds);

function Results({ name, results }: { name: string; results: Result[] }) {
  const executed = results.filter(({ outcome }) => outcome === "passed" || isFailure(outcome));
  const skips = results.filter(({ outcome }) => outcome === "skipped").length;
  const failures = countFailures(executed);
  const patterns = patternsIn(executed);
  const oldestFirst = [...results].reverse();
  const points = (wanted: (outcome: Outcome) => boolean) =>
    oldestFirst.map((result) => (wanted(result.outcome) ? result.duration_s : null));
  const linkTo = (result: Result) => link(`runs/${result.run}`, { tab: "tests", test: result.test, name });
  return (
    <>
      <section class={`card ${patterns.length > 0 ? "bad" : ""}`}>
        <h2>
          {counted(failures, "failure")} in {counted(executed.length, "attempt")}
          {skips > 0 && `, and ${counted(skips, "skip")}`}
        </h2>
        {patterns.map((pattern) => (
          <p>{pattern}</p>
        ))}
        {patterns.length === 0 && failures > 1 && failures < executed.length && (
          <p>No agent, configuration or predecessor stands out among them.</p>
        )}
      </section>
      <Chart
        title="Duration of each attempt, oldest first"
        xLabel="Attempt"
        x={oldestFirst.map((_result, index) => index + 1)}
        format={fineDuration}
        series={[
          { label: "Passed", colour: "good", values: points((outcome) => outcome === "passed"), style: "points" },
          { label: "Failed", colour: "bad", values: points(isFailure), style: "points" },
          { label: "Skipped", colour: "idle", values: points((outcome) => outcome === "skipped"), style: "points" },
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
                <td class="long">{result.after}</td>
                <td class="number">{duration(result.duration_s)}</td>
              </tr>
            ))}
          </Table>
        )}
      </Some>
    </>
  );
}

export function TestPage({ params: { project, source, name }, me }: { params: Record<string, string>; me: Me }) {
  const history = useApi<History>(`results?${query({ project, source, name })}`, 0.5, ({ complete }) => !complete);
  return (
    <>
      <Title text={name ?? "Test"} />
      <p class="dim">
        {source} · <a href={link("projects", { project })}>{project}</a>{" "}
        {history.value?.complete === false && "· still reading older runs…"}
      </p>
      <TestQuarantine test={{ project, source, name }} me={me} />
      <Await of={history}>
        {({ results, complete }) =>
          results.length > 0 ? (
            <Results name={name} results={results} />
          ) : (
            complete && <Empty title="No results">It has not run in the latest finished runs of its project.</Empty>
          )
        }
      </Await>
    </>
  );
}
