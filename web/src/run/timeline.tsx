import { useMemo, useState } from "preact/hooks";
import { useApi } from "../api";
import { counted, duration, groupBy, percent } from "../format";
import { Await, Empty, Figure, Table, useDrawing } from "../parts";
import { linkWith } from "../route";
import { drawLanes, spanAt } from "./lanes";
import { type Attempt, type Run, titleOf } from "./model";
import { lengthOf, type Schedule, scheduleOf, type Span } from "./schedule";

interface Prediction {
  unit: string;
  used: number;
  sizes: { count: number; duration_s: number }[];
  why_none: string;
}

const stepNames: Record<Span["kind"], string> = {
  test: "Tests",
  queueing: "Waiting for an agent",
  shipping: "Shipping files",
  set_up: "Set-up",
  listing: "Listing",
  host_start: "Starting a host",
  fixture: "Shared fixtures",
  tear_down: "Tear-down",
};

const nameOf = ({ kind, attempt, phase }: Span) =>
  attempt ? titleOf(attempt.test) : stepNames[kind] + (phase?.source ? ` (${phase.source})` : "");

const linkTo = (attempt: Attempt) => linkWith({ tab: "tests", test: attempt.test.id, q: undefined });

const Step = ({ span }: { span: Span }) => (
  <>
    {span.attempt ? <a href={linkTo(span.attempt)}>{nameOf(span)}</a> : nameOf(span)}, {duration(lengthOf(span))}
  </>
);

function CriticalPath({ schedule }: { schedule: Schedule }) {
  return (
    <section class="card" aria-label="The critical path">
      <h2>The critical path</h2>
      <p class="dim">Each of these steps waited for the one before it, so only shortening them ends the run sooner.</p>
      <Table headings={["Spent on", "Longest step", "#Steps", "#Time"]}>
        {[...groupBy(schedule.criticalPath, (span) => span.kind).values()].map((spans) => (
          <tr>
            <td class="name">{stepNames[spans[0].kind]}</td>
            <td>
              <Step span={spans.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a))} />
            </td>
            <td class="number">{spans.length}</td>
            <td class="number">{duration(spans.reduce((sum, span) => sum + lengthOf(span), 0))}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function Predictions({ id }: { id: number }) {
  return (
    <section class="card" aria-label="Predictions">
      <h2>On a larger or smaller scale</h2>
      <Await of={useApi<Prediction>(`runs/${id}/prediction`)}>
        {({ unit, used, sizes, why_none }) =>
          why_none ? (
            <p>There is no prediction, because {why_none}.</p>
          ) : (
            <>
              <dl class="figures">
                {sizes.map(({ count, duration_s }) => (
                  <Figure label={counted(count, unit) + (count === used ? " (as now)" : "")}>
                    {duration(duration_s)}
                  </Figure>
                ))}
              </dl>
              <p class="dim">
                Muster's scheduler played this run's tests, phases and locks again, with each {unit} as fast as now.
              </p>
            </>
          )
        }
      </Await>
    </section>
  );
}

function Lanes({ run }: { run: Run }) {
  const schedule = useMemo(() => scheduleOf(run), [run, run.version]);
  const [pointed, setPointed] = useState<Span>();
  const canvas = useDrawing<HTMLCanvasElement>((target) => drawLanes(target, schedule, nameOf), [schedule]);
  const hasEnded = run.summary.exit_code !== null;
  const open = (event: MouseEvent) => {
    const attempt = spanAt(event, schedule)?.attempt;
    if (attempt) location.assign(linkTo(attempt));
  };
  return (
    <>
      <section class="card">
        <dl class="figures">
          <Figure label="Testing">{percent(schedule.testing)}</Figure>
          <Figure label="Listing, hosts and fixtures">{percent(schedule.overhead)}</Figure>
          <Figure label="Idle">{percent(1 - schedule.testing - schedule.overhead)}</Figure>
          {hasEnded && (
            <Figure label="Held the run up">{schedule.heldUp ? <Step span={schedule.heldUp} /> : "No one step"}</Figure>
          )}
        </dl>
        <p class="dim">The shares are of the time of the {counted(schedule.slots, "slot")} that took part.</p>
        <canvas
          ref={canvas}
          role="img"
          aria-label={`A timeline of ${counted(schedule.slots, "slot")} over ${duration(schedule.length)}`}
          onMouseMove={(event) => setPointed(spanAt(event, schedule))}
          onClick={open}
        />
        <p class="legend">
          <i class="passed" /> pass <i class="failed" /> failure <i class="overhead" /> other work <i /> wait or skip{" "}
          <i class="critical" /> critical path
          <span>{pointed && <Step span={pointed} />}</span>
        </p>
      </section>
      {hasEnded && <CriticalPath schedule={schedule} />}
      {hasEnded && !run.report && <Predictions id={run.summary.id} />}
    </>
  );
}

export const Timeline = ({ run }: { run: Run }) =>
  run.attempts.length + run.phases.length > 0 ? (
    <Lanes run={run} />
  ) : (
    <Empty title="No test has run">Each slot gets a lane here.</Empty>
  );
