import { useMemo, useState } from "preact/hooks";
import { counted, duration, isFailure } from "../format";
import { colourOf, Empty, Figure, Table, useDrawing } from "../parts";
import { linkWith } from "../route";
import { type Attempt, type Run, titleOf } from "./model";
import { endOf, predict, type Schedule, scheduleOf } from "./schedule";

const labelWidth = 130;
const axisHeight = 24;
const rightMargin = 24;

const laneHeightOf = (schedule: Schedule) => (schedule.lanes.length > 40 ? 14 : 28);
const scaleOf = (schedule: Schedule, width: number) => (width - labelWidth - rightMargin) / schedule.length;

function drawAxis(pen: CanvasRenderingContext2D, schedule: Schedule, scale: number, height: number) {
  const rough = schedule.length / 8;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(0.001, power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10));
  pen.textAlign = "center";
  for (let time = 0; time <= schedule.length; time += step) {
    pen.fillStyle = colourOf("line");
    pen.fillRect(labelWidth + time * scale, axisHeight - 4, 1, height);
    pen.fillStyle = colourOf("dim");
    pen.fillText(time === 0 ? "0" : duration(time), labelWidth + time * scale, axisHeight / 2 - 2);
  }
  pen.textAlign = "left";
}

function draw(canvas: HTMLCanvasElement, schedule: Schedule) {
  const laneHeight = laneHeightOf(schedule);
  const height = axisHeight + schedule.lanes.length * laneHeight;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const scale = scaleOf(schedule, canvas.clientWidth);
  drawAxis(pen, schedule, scale, height);

  const colours = Object.fromEntries(
    ["good", "bad", "last", "start-up", "text", "on-bar"].map((name) => [name, colourOf(name)]),
  );
  schedule.lanes.forEach((lane, index) => {
    const top = axisHeight + index * laneHeight;
    let drawnTo = 0;
    const box = (from: number, length: number, colour: string, always: boolean, label = "") => {
      const left = labelWidth + (from - schedule.start) * scale;
      const width = Math.max(length * scale - 1, 1);
      if (left + width < drawnTo + 0.5 && !always) return;
      drawnTo = Math.max(drawnTo, left + width);
      pen.fillStyle = colours[colour];
      pen.fillRect(left, top + 2, width, laneHeight - 4);
      pen.fillStyle = colours["on-bar"];
      if (width > 40 && laneHeight > 20 && pen.measureText(label).width < width - 8)
        pen.fillText(label, left + 5, top + laneHeight / 2);
    };
    pen.fillStyle = colours.text;
    pen.fillText(lane.label, 0, top + laneHeight / 2, labelWidth - 10);
    for (const attempt of lane.attempts) {
      if (attempt.startUp * scale > 0.5) box(attempt.start - attempt.startUp, attempt.startUp, "start-up", false);
      const special = isFailure(attempt.outcome) ? "bad" : attempt === schedule.last && "last";
      box(attempt.start, attempt.duration, special || "good", Boolean(special), attempt.test.name);
    }
  });
}

function attemptAt(event: MouseEvent, schedule: Schedule): Attempt | undefined {
  const scale = scaleOf(schedule, (event.target as HTMLElement).clientWidth);
  const time = schedule.start + (event.offsetX - labelWidth) / scale;
  const lane = schedule.lanes[Math.floor((event.offsetY - axisHeight) / laneHeightOf(schedule))];
  return lane?.attempts.find((attempt) => time >= attempt.start - 1 / scale && time <= endOf(attempt) + 1 / scale);
}

const linkTo = (attempt: Attempt) => linkWith({ tab: "tests", test: attempt.test.id, q: undefined });

function Predictions({ run, schedule }: { run: Run; schedule: Schedule }) {
  const unit = schedule.agents === 1 ? "slot" : "agent";
  const used = schedule.agents === 1 ? schedule.lanes.length : schedule.agents;
  const rows = useMemo(() => {
    const counts = [...new Set([Math.ceil(used / 2), used, used + 1, 2 * used, 4 * used])];
    const slotsOf = (count: number) => Math.round((count * schedule.lanes.length) / used);
    return counts.map((count) => ({ count, time: predict(schedule, run.attempts, slotsOf(count)) }));
  }, [schedule]);
  return (
    <section class="card">
      <h2>With more or fewer {unit}s</h2>
      <Table
        headings={["On", ...rows.map(({ count }) => `#${counted(count, unit)}${count === used ? " (as now)" : ""}`)]}
      >
        <tr>
          <td>Predicted time</td>
          {rows.map(({ time }) => (
            <td class="number">{duration(time)}</td>
          ))}
        </tr>
      </Table>
      <p class="dim">With the longest tests first, and leaving out locks and requirements.</p>
    </section>
  );
}

function Lanes({ run }: { run: Run }) {
  const schedule = useMemo(() => scheduleOf(run.attempts), [run, run.version]);
  const [pointed, setPointed] = useState<Attempt>();
  const canvas = useDrawing<HTMLCanvasElement>((target) => draw(target, schedule), [schedule]);
  const capacity = schedule.length * schedule.lanes.length;
  const share = (time: number) => `${Math.round((100 * Math.min(Math.max(time, 0), capacity)) / capacity)}%`;
  const open = (event: MouseEvent) => {
    const attempt = attemptAt(event, schedule);
    if (attempt) location.assign(linkTo(attempt));
  };
  return (
    <>
      <section class="card">
        <dl class="figures">
          <Figure label="Testing">{share(schedule.testing)}</Figure>
          <Figure label="Starting up">{share(schedule.startingUp)}</Figure>
          <Figure label="Idle">{share(capacity - schedule.testing - schedule.startingUp)}</Figure>
          <Figure label={run.summary.exit_code === null ? "Latest to end" : "Held the run up"}>
            <a href={linkTo(schedule.last)}>{titleOf(schedule.last.test)}</a>, {duration(schedule.last.duration)}
          </Figure>
        </dl>
        <canvas
          ref={canvas}
          role="img"
          aria-label={`A timeline of ${counted(schedule.lanes.length, "slot")} over ${duration(schedule.length)}`}
          onMouseMove={(event) => setPointed(attemptAt(event, schedule))}
          onClick={open}
        />
        <p class="legend">
          <i class="passed" /> test <i class="failed" /> failure <i class="last" /> last to end <i class="start-up" />{" "}
          start-up
          <span>{pointed && `${titleOf(pointed.test)}: ${duration(pointed.duration)}`}</span>
        </p>
      </section>
      {run.summary.exit_code !== null && <Predictions run={run} schedule={schedule} />}
    </>
  );
}

export const Timeline = ({ run }: { run: Run }) =>
  run.attempts.length > 0 ? <Lanes run={run} /> : <Empty title="No test has run">Each slot gets a lane here.</Empty>;
