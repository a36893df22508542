import type { ComponentChildren } from "preact";
import { query, type RunSummary, useApi } from "../api";
import { Chart, type Series } from "../chart";
import { duration, moment, number } from "../format";
import { Await, Badge, type Colour, Empty, Figure, Some, Table, Text, Title, Trouble } from "../parts";
import { amend } from "../route";
import { ProblemCard } from "../run/tests";
import { RunHeading } from "../run/view";

type Latency = Record<"p50" | "p95" | "p99" | "max", number | null>;

interface Figures {
  errors: number;
  per_second: number | null;
  latency_ms: Latency;
}

interface Point extends Figures {
  from_s: number;
  to_s: number;
  users: number;
  iterations_planned: number;
  iterations_sent: number;
  connect_p95_ms: number | null;
  tls_p95_ms: number | null;
  first_byte_p95_ms: number | null;
  counters: Record<string, Record<string, number | null>>;
}

interface Row extends Figures {
  kind: string;
  scenario: string;
  name: string;
  count: number;
  causes: Record<string, number>;
  error_samples: { cause: string; request: string; response: string; variables: Record<string, string> }[];
  timeline?: Record<"count" | "p95_ms", (number | null)[]>;
}

/** The part of the JSON report of `muster load` that is shown here. */
export interface LoadReport {
  kind: "load";
  name: string;
  run: number;
  created_at: string;
  verdict: string;
  answers: string[];
  warm_up_s: number;
  total: Figures & { requests: number; failed_connections: number };
  thresholds: { threshold: string; value: number | null; measured: string; passed: boolean }[];
  errors: { message: string; hint: string; agent: string }[];
  notes: { message: string }[];
  gaps: { agent: string; from_s: number }[];
  agents: { name: string; role: string; users: number; requests: number; errors: number }[];
  search?: { trials: { rate: number; fault: string; p95_ms: number | null; error_rate: number | null }[] };
  comparison?: {
    with: string;
    verdict: string;
    changes?: { name: string; metric: string; before: number | null; now: number | null }[];
  };
  series: Row[];
  timeline: Point[];
}

const lineColours: Colour[] = ["link", "good", "critical", "warn", "bad"];
const shown = (value: number | null | undefined) =>
  value === null || value === undefined ? "no data" : value < 10 ? String(Number(value.toPrecision(2))) : number(value);

const labels: Record<string, string> = {
  cpu_percent: "Processor, %",
  memory_available_mb: "Free memory, MB",
  disk_mb_per_s: "Disk, MB a second",
  network_mb_per_s: "Network, MB a second",
  rps: "A second",
  error_rate: "Errors, %",
};
const labelOf = (metric: string) => labels[metric] ?? (/^p\d/.test(metric) ? `${metric}, ms` : metric);

const UnsoundComparison = ({ name, verdict }: { name: string; verdict: string }) =>
  verdict === "passed" || verdict === "failed" ? null : (
    <p class="trouble">{`This compares with ${name}, which is ${verdict}, so the changes cannot be trusted.`}</p>
  );

const Thresholds = ({ report }: { report: LoadReport }) => (
  <>
    {report.thresholds.map(({ threshold, value, measured, passed }) => (
      <p>
        <Badge
          of={
            report.verdict !== "running"
              ? passed
                ? "passed"
                : "failed"
              : value === null
                ? "waiting"
                : passed
                  ? "holding"
                  : "broken"
          }
        />{" "}
        {threshold} <span class="dim">{`(${measured}${report.verdict === "running" ? " so far" : ""})`}</span>
      </p>
    ))}
  </>
);

function Change({ now, before }: { now: number | null; before?: number | null }) {
  const percent = now !== null && before ? (100 * (now - before)) / before : undefined;
  return (
    <>
      {shown(now)}{" "}
      {percent !== undefined && <span class="dim">({`${percent >= 0 ? "+" : ""}${percent.toFixed(0)}%`})</span>}
    </>
  );
}

function Charts({ report, other, otherId }: { report: LoadReport; other?: LoadReport; otherId: string }) {
  const longest = other && other.timeline.length > report.timeline.length ? other : report;
  const x = longest.timeline.map((point) => point.to_s);
  // Runs may be sampled at different steps, so each is read at the times of the longer one.
  const sample = (points: Point[], read: (point: Point) => number | null) => {
    let next = 0;
    return x.map((time) => {
      while (next < points.length && points[next].to_s < time - 0.25) next++;
      return next < points.length ? read(points[next]) : null;
    });
  };
  const line = (label: string, colour: Colour, read: (point: Point) => number | null): Series[] => [
    { label, colour, values: sample(report.timeline, read) },
    ...(other
      ? [{ label: `${label}, run ${otherId}`, colour, values: sample(other.timeline, read), style: "dashed" as const }]
      : []),
  ];
  const planned = report.timeline.some((point) => point.iterations_planned > 0);
  const perSecond = (count: number, point: Point) => count / (point.to_s - point.from_s || 1);
  const machines = [...new Set(report.timeline.flatMap((point) => Object.keys(point.counters)))];
  const counters = new Set(report.timeline.flatMap((point) => Object.values(point.counters).flatMap(Object.keys)));
  const charts: [string, Series[]][] = [
    ["Requests a second", line("Requests", "link", (point) => point.per_second)],
    [
      "Latency, ms",
      (["p50", "p95", "p99"] as const).flatMap((name, index) =>
        line(name, lineColours[index], (point) => point.latency_ms[name]),
      ),
    ],
    ["Users", line("Users", "link", (point) => point.users)],
    [
      "Iterations a second",
      planned
        ? [
            ...line("Planned", "critical", (point) => perSecond(point.iterations_planned, point)),
            ...line("Sent", "link", (point) => perSecond(point.iterations_sent, point)),
          ]
        : [],
    ],
    [
      "Connecting and first byte, p95, ms",
      [
        ...line("Connect", "good", (point) => point.connect_p95_ms),
        ...line("TLS", "warn", (point) => point.tls_p95_ms),
        ...line("First byte", "link", (point) => point.first_byte_p95_ms),
      ],
    ],
    ["Errors a second", line("Errors", "bad", (point) => perSecond(point.errors, point))],
    ...[...counters].map((counter): [string, Series[]] => [
      labelOf(counter),
      machines.flatMap((machine, index) =>
        line(machine, lineColours[index % lineColours.length], (point) => point.counters[machine]?.[counter] ?? null),
      ),
    ]),
  ];
  if (x.length === 0) return <Empty title="No samples">The charts begin when load does.</Empty>;
  return (
    <div class="charts">
      {charts
        .filter(([, series]) => series.length > 0)
        .map(([title, series]) => (
          <Chart
            key={title}
            title={title}
            shadedUntil={report.warm_up_s}
            xLabel="Second"
            x={x}
            series={series}
            format={shown}
          />
        ))}
    </div>
  );
}

function RequestCharts({ report }: { report: LoadReport }) {
  const x = report.timeline.map((point) => point.to_s);
  const chart = ({ scenario, name, timeline }: Row) => {
    const rates = report.timeline.map((point, at) => (timeline?.count[at] ?? 0) / (point.to_s - point.from_s || 1));
    const series: Series[] = [
      { label: "p95, ms", colour: "good", values: timeline?.p95_ms ?? [] },
      { label: "A second", colour: "link", values: rates, apart: true },
    ];
    return (
      <Chart
        key={`${scenario}: ${name}`}
        title={`${scenario}: ${name}`}
        shadedUntil={report.warm_up_s}
        xLabel="Second"
        x={x}
        series={series}
        format={shown}
      />
    );
  };
  return (
    <Some of={report.series.filter((row) => row.timeline)} step={6}>
      {(rows) => <div class="charts">{rows.map(chart)}</div>}
    </Some>
  );
}

const Errors = ({ series }: { series: Row[] }) => (
  <>
    {series.flatMap(({ scenario, name, causes, error_samples }) =>
      Object.entries(causes).map(([cause, count]) => (
        <details class="card" key={`${scenario} ${name} ${cause}`}>
          <summary>{`${scenario}: ${name}: ${cause} (${number(count)})`}</summary>
          {error_samples
            .filter((sample) => sample.cause === cause)
            .map(({ request, response, variables }) => (
              <Text>
                {[
                  request,
                  response,
                  Object.entries(variables)
                    .map(([key, value]) => `{{${key}}} = ${value}`)
                    .join("\n"),
                ]
                  .filter(Boolean)
                  .join("\n\n")}
              </Text>
            ))}
        </details>
      )),
    )}
  </>
);

const Grid = ({ headings, rows = [] }: { headings: string[]; rows?: (string | number | null)[][] }) =>
  rows.length === 0 ? null : (
    <Table headings={headings}>
      {rows.map((row) => (
        <tr>
          {row.map((cell) => (typeof cell === "string" ? <td>{cell}</td> : <td class="number">{shown(cell)}</td>))}
        </tr>
      ))}
    </Table>
  );

const latencies = ["p50", "p95", "p99", "max"] as const;

function Results({ report, other, otherId }: { report: LoadReport; other?: LoadReport; otherId: string }) {
  const { total } = report;
  return (
    <>
      {report.errors.map(({ message, hint, agent }) => (
        <ProblemCard problem={{ severity: "failure", source: "", message, output: hint, agent }} />
      ))}
      <section class="card">
        <dl class="figures">
          <Figure label="Verdict">
            <Badge of={report.verdict} />
          </Figure>
          <Figure label="Requests">{number(total.requests)}</Figure>
          <Figure label="Errors">{number(total.errors)}</Figure>
          {total.failed_connections > 0 && (
            <Figure label="Of them, failed connections">{number(total.failed_connections)}</Figure>
          )}
          <Figure label="A second">
            <Change now={total.per_second} before={other?.total.per_second} />
          </Figure>
          {latencies.map((name) => (
            <Figure label={`${name}, ms`}>
              <Change now={total.latency_ms[name]} before={other?.total.latency_ms[name]} />
            </Figure>
          ))}
        </dl>
        {other && <UnsoundComparison name={`run ${otherId}`} verdict={other.verdict} />}
        {report.comparison && <UnsoundComparison name={report.comparison.with} verdict={report.comparison.verdict} />}
        <Thresholds report={report} />
        {report.warm_up_s > 0 && (
          <p class="dim">{`The first ${duration(report.warm_up_s)} are a warm-up, which is shaded in the charts and left out of all other figures.`}</p>
        )}
        {report.answers.map((answer) => (
          <p>
            <strong>Answer:</strong> {answer}
          </p>
        ))}
        {report.notes.map(({ message }) =>
          message.startsWith("warning: ") ? (
            <p>
              <Badge of="warning" /> {message.slice("warning: ".length)}
            </p>
          ) : (
            <p class="dim">Note: {message}</p>
          ),
        )}
        {report.gaps.map(({ agent, from_s }) => (
          <p class="trouble">
            There is no data from {agent} after {shown(from_s)} s.
          </p>
        ))}
      </section>
      <Errors series={report.series} />
      <Charts report={report} other={other} otherId={otherId} />
      <Some of={report.series} step={50}>
        {(rows) => (
          <Table
            headings={["Name", "Kind", "#Count", "#Errors", "#A second", ...latencies.map((name) => `#${name}, ms`)]}
          >
            {rows.map((row) => {
              const before = other?.series.find(
                (old) => old.name === row.name && old.kind === row.kind && old.scenario === row.scenario,
              );
              return (
                <tr>
                  <td class="name">
                    {row.name} <span class="dim">{row.scenario}</span>
                  </td>
                  <td>{row.kind}</td>
                  <td class="number">{number(row.count)}</td>
                  <td class="number">{number(row.errors)}</td>
                  <td class="number">{shown(row.per_second)}</td>
                  {latencies.map((name) => (
                    <td class="number">
                      <Change now={row.latency_ms[name]} before={before?.latency_ms[name]} />
                    </td>
                  ))}
                </tr>
              );
            })}
          </Table>
        )}
      </Some>
      <Grid
        headings={["#Rate tried", "Result", "#Errors, %", "#p95, ms"]}
        rows={report.search?.trials.map((trial) => [trial.rate, trial.fault || "held", trial.error_rate, trial.p95_ms])}
      />
      <Grid
        headings={["Name", "Metric", `#${report.comparison?.with}`, "#Now"]}
        rows={report.comparison?.changes?.map(({ name, metric, before, now }) => [name, labelOf(metric), before, now])}
      />
      <Grid
        headings={["Agent", "Role", "#Users", "#Requests", "#Errors"]}
        rows={report.agents.map(({ name, role, users, requests, errors }) => [
          name,
          role || "load",
          users,
          requests,
          errors,
        ])}
      />
      <RequestCharts report={report} />
    </>
  );
}

/** The page that `--report load.html` writes. */
export const LoadReportFile = ({ report }: { report: LoadReport }) => (
  <main>
    <Title text={report.name}>
      <span class="dim">{`Load run ${report.run}, ${moment(report.created_at)}`}</span>
    </Title>
    <Results report={report} otherId="" />
  </main>
);

export function LoadPage(props: { run: RunSummary; params: Record<string, string>; children: ComponentChildren }) {
  const { run, params } = props;
  const report = useApi<LoadReport>(`runs/${run.id}/load`, 1, ({ verdict }) => verdict === "running");
  const other = useApi<LoadReport>(params.with ? `runs/${encodeURIComponent(params.with)}/load` : undefined);
  const runs = useApi<RunSummary[]>(`runs?${query({ project: run.project, limit: 500 })}`).value ?? [];
  return (
    <>
      <RunHeading summary={run}>
        <select
          aria-label="Compare with"
          value={params.with ?? ""}
          onChange={(event) => amend({ with: event.currentTarget.value })}
        >
          <option value="">Compare with…</option>
          {runs
            .filter(({ kind, id }) => kind === "load" && id !== run.id)
            .map(({ id, title, created_at }) => (
              <option value={id}>{`Run ${id}: ${title}, ${moment(created_at)}`}</option>
            ))}
        </select>
        {props.children}
      </RunHeading>
      <Trouble error={other.error} />
      <Await of={report}>{(value) => <Results report={value} other={other.value} otherId={params.with} />}</Await>
    </>
  );
}
