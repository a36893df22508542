import { type Me, type Project, query, type RunSummary, useApi } from "../api";
import { Choice, Field } from "../filters";
import { duration, moment, number, outcomes } from "../format";
import { Await, Badge, Bar, Empty, Table, Title } from "../parts";
import { link, linkWith } from "../route";
import { describeProgress } from "../run/view";
import { RunActions } from "./run";

const pageSize = 50;

const Name = ({ run }: { run: RunSummary }) => (
  <td class="name">
    <a href={link(`runs/${run.id}`)}>
      {run.id}: {run.title}
    </a>
  </td>
);

/** Until a run's results have been counted, it is known only how many are done and how many of those failed. */
const partsOf = ({ outcomes: counts, settled, failures }: RunSummary): [string, number][] =>
  counts
    ? outcomes.map((outcome) => [outcome, counts[outcome]])
    : [
        ["done", settled - failures],
        ["failed", failures],
      ];

const Tests = ({ run }: { run: RunSummary }) => (
  <td class="share">{run.kind === "tests" ? <Bar parts={partsOf(run)} total={run.tests} /> : "load test"}</td>
);

function Queue({ runs, me }: { runs: RunSummary[]; me: Me }) {
  return (
    <>
      <h2>Running and waiting</h2>
      <Table headings={["Run", "User", "Progress", "#Done", "Status", "Actions"]}>
        {runs.map((run) => (
          <tr key={run.id}>
            <Name run={run} />
            <td>{run.user}</td>
            <Tests run={run} />
            <td class="number">{run.tests > 0 && `${number(run.settled)} of ${number(run.tests)}`}</td>
            <td>{describeProgress(run.progress)}</td>
            <td class="tight">
              <RunActions run={run} me={me} />
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}

function Finished({ runs }: { runs: RunSummary[] }) {
  return (
    <>
      <h2>Finished</h2>
      <Table
        headings={["Result", "Run", "Project", "Branch", "User", "Started", "Outcomes", "#Tests", "#Failed", "#Took"]}
      >
        {runs.map((run) => (
          <tr key={run.id}>
            <td class="tight">
              <Badge of={run.state} />
            </td>
            <Name run={run} />
            <td>
              <a href={link("projects", { project: run.project })}>{run.project}</a>
            </td>
            <td class="long">{run.labels.branch}</td>
            <td>{run.user}</td>
            <td class="dim tight">{moment(run.created_at)}</td>
            <Tests run={run} />
            <td class="number">{run.kind === "tests" && number(run.tests)}</td>
            <td class="number">{run.failures > 0 && number(run.failures)}</td>
            <td class="number">{duration(run.duration_s)}</td>
          </tr>
        ))}
      </Table>
    </>
  );
}

/** In seconds since 1970, the local midnight that begins a date or one some days later. */
function midnightOf(date: string | undefined, daysLater: number): number | undefined {
  const day = new Date(`${date}T00:00`);
  const time = day.setDate(day.getDate() + daysLater) / 1000;
  return Number.isNaN(time) ? undefined : Math.max(time, 1);
}

function Filters({ params }: { params: Record<string, string> }) {
  const projects = (useApi<Project[]>("projects").value ?? []).map(({ name }) => name);
  const states = ["passed", "failed", "incomplete", "cancelled", "empty"];
  return (
    <div class="filters">
      <Choice label="Project" name="project" params={params} options={projects} ifNone="All" />
      <Field label="User" name="user" params={params} />
      <Field label="Branch" name="branch" params={params} />
      <Choice label="Result" name="state" params={params} options={states} ifNone="Any" />
      <Field label="From" name="from" params={params} type="date" />
      <Field label="Until" name="until" params={params} type="date" />
    </div>
  );
}

export function RunsPage({ params, me }: { params: Record<string, string>; me: Me }) {
  const { project, user, state, before } = params;
  const [from, until] = [midnightOf(params.from, 0), midnightOf(params.until, 1)];
  const filters = { project, user, state, from, until, "label.branch": params.branch };
  const live =
    useApi<RunSummary[]>(before ? undefined : `runs?${query({ ...filters, live: 1, limit: 1000 })}`, 1).value ?? [];
  return (
    <>
      <Title text={project ? `Runs of ${project}` : "Runs"} />
      <Filters params={params} />
      {live.length > 0 && <Queue runs={live} me={me} />}
      <Await of={useApi<RunSummary[]>(`runs?${query({ ...filters, before, limit: pageSize, outcomes: 1 })}`, 1)}>
        {(runs) => {
          const finished = runs.filter((run) => run.exit_code !== null);
          return (
            <>
              {finished.length > 0 && <Finished runs={finished} />}
              {runs.length === pageSize && <a href={linkWith({ before: runs.at(-1)?.id })}>Older runs</a>}
              {runs.length === 0 &&
                (before || query(filters) ? (
                  <Empty title={before ? "No older runs" : "No run matches"} />
                ) : (
                  <Empty title="No runs yet">
                    Start one with <code>muster run{me.local ? "" : " --remote"}</code> in a project's folder.
                  </Empty>
                ))}
            </>
          );
        }}
      </Await>
    </>
  );
}
