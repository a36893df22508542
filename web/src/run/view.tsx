// A run's page. The dashboard and the HTML report both show it.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Progress, RunSummary } from "../api";
import { Search, useTyping } from "../filters";
import { counted, duration, isFailure, moment, number, outcomes, words } from "../format";
import { Badge, Bar, Title } from "../parts";
import { linkWith } from "../route";
import { Files } from "./evidence";
import { isTroubled, matches, type Run, titleOf } from "./model";
import { Failures, Grid, TestList } from "./tests";
import { Timeline } from "./timeline";

export function describeProgress(progress?: Progress | null): string {
  if (!progress) return "";
  if (progress.waiting_for) return `waiting for ${progress.waiting_for}`;
  const left = progress.left_s !== null && progress.left_s >= 1 ? `about ${duration(progress.left_s)} left, ` : "";
  return `${left}${counted(progress.busy_agents, "agent")} busy`;
}

const describeRevision = ({ branch, commit, dirty }: RunSummary["labels"]) =>
  [branch, commit?.slice(0, 8), commit && dirty === "true" && "with changes"].filter(Boolean).join(" ");

export const RunHeading = ({ summary, children }: { summary: RunSummary; children?: ComponentChildren }) => (
  <>
    <Title text={summary.id ? `Run ${summary.id}: ${summary.title}` : summary.title}>
      <Badge of={summary.state} />
      <div class="actions">{children}</div>
    </Title>
    <p class="dim">
      {[summary.project, summary.user, describeRevision(summary.labels)].filter(Boolean).join(" · ")} ·{" "}
      {moment(summary.created_at)} ·{" "}
      <span class="together">
        {summary.exit_code === null ? describeProgress(summary.progress) : duration(summary.duration_s)}
      </span>
    </p>
  </>
);

function Counts({ run }: { run: Run }) {
  const parts = outcomes.map((outcome): [string, number] => [outcome, run.counts.get(outcome) ?? 0]);
  const forgiven = useMemo(
    () => run.tests.filter((test) => test.quarantined && isFailure(test.outcome)).length,
    [run, run.version],
  );
  const running = (run.summary.progress?.running ?? []).filter(({ test }) => test < run.listed.length);
  return (
    <>
      <Bar parts={parts} total={run.tests.length} />
      <p class="legend" role="status">
        <strong>{counted(run.tests.length, "test")}</strong>
        {parts.map(([outcome, count]) => count > 0 && [<i class={outcome} />, ` ${number(count)} ${words(outcome)} `])}
        {forgiven > 0 && `(${counted(forgiven, "failure")} in quarantine)`}
      </p>
      {running.length > 0 && (
        <ul class="running" aria-label="Running now">
          {running.map(({ test, agent, for_s }) => (
            <li>
              {titleOf(run.listed[test])}{" "}
              <span class="dim">
                {duration(for_s)} on {agent}
              </span>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export function RunView(props: { run: Run; params: Record<string, string>; children?: ComponentChildren }) {
  const { run, params } = props;
  const field = useTyping(params, "q");
  const search = field.value;
  const tests = useMemo(() => {
    const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
    return run.tests.filter((test) => terms.every((term) => matches(test, term)));
  }, [run, run.version, search]);
  const files = run.artifacts.filter((artifact) => artifact.test === null);
  const tabs = [
    "failures",
    "tests",
    run.configurations.size > 1 && "configurations",
    "timeline",
    files.length > 0 && "files",
  ];
  const isClean = run.summary.exit_code === 0 && !run.counts.has("flaky") && run.problems.length === 0;
  const opened = params.test === undefined ? undefined : run.find(params.test, params.name);
  const tab = params.tab ?? (isClean || search || (opened && !isTroubled(opened)) ? "tests" : "failures");
  const shared = { run, tests, opened };
  return (
    <>
      <RunHeading summary={run.summary}>{props.children}</RunHeading>
      <Counts run={run} />
      <nav class="tabs" aria-label="Views of the run">
        {tabs.map(
          (name) =>
            name && (
              <a href={linkWith({ tab: name, test: undefined })} aria-current={name === tab ? "page" : undefined}>
                {name}
              </a>
            ),
        )}
        {tab !== "timeline" && tab !== "files" && <Search of={field} />}
      </nav>
      {tab === "failures" && <Failures {...shared} />}
      {tab === "tests" && <TestList {...shared} />}
      {tab === "configurations" && <Grid {...shared} />}
      {tab === "timeline" && <Timeline run={run} />}
      {tab === "files" && <Files run={run} of={files} />}
    </>
  );
}
