// Draws a schedule, with a row for each lane.
import { duration, isFailure } from "../format";
import { type Colour, colourOf } from "../parts";
import { lengthOf, type Schedule, type Span } from "./schedule";

const axisHeight = 24;
const rightMargin = 24;
const pathHeight = 3;

function layoutOf(schedule: Schedule, width: number) {
  const labelWidth = Math.min(130, width / 4);
  const scale = (width - labelWidth - rightMargin) / schedule.length;
  const laneHeight = schedule.lanes.length > 40 ? 16 : 30;
  return { labelWidth, scale, laneHeight, ticks: width / 130, height: axisHeight + schedule.lanes.length * laneHeight };
}

type Layout = ReturnType<typeof layoutOf>;

function toneOf({ kind, attempt }: Span): Colour {
  if (!attempt) return kind === "queueing" ? "idle" : "overhead";
  if (isFailure(attempt.outcome)) return "bad";
  return attempt.outcome === "passed" ? "good" : "idle";
}

function drawAxis(pen: CanvasRenderingContext2D, length: number, { labelWidth, scale, ticks, height }: Layout) {
  const rough = length / ticks;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(0.001, power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10));
  pen.textAlign = "center";
  for (let time = 0; time <= length; time += step) {
    pen.fillStyle = colourOf("line");
    pen.fillRect(labelWidth + time * scale, axisHeight - 4, 1, height);
    pen.fillStyle = colourOf("dim");
    pen.fillText(time === 0 ? "0" : duration(time), labelWidth + time * scale, axisHeight / 2 - 2);
  }
  pen.textAlign = "left";
}

export function drawLanes(canvas: HTMLCanvasElement, schedule: Schedule, nameOf: (span: Span) => string) {
  const layout = layoutOf(schedule, canvas.clientWidth);
  const { labelWidth, scale, laneHeight, height } = layout;
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxis(pen, schedule.length, layout);

  const names: Colour[] = ["good", "bad", "idle", "overhead", "critical", "text", "on-bar"];
  const colours = Object.fromEntries(names.map((name) => [name, colourOf(name)]));
  const critical = new Set(schedule.criticalPath);
  const boxHeight = laneHeight - pathHeight - 5;
  schedule.lanes.forEach((lane, index) => {
    const top = axisHeight + index * laneHeight + 2;
    pen.fillStyle = colours.text;
    pen.fillText(lane.label, 0, top + boxHeight / 2, labelWidth - 10);
    let drawnTo = 0;
    for (const span of lane.spans) {
      const left = labelWidth + span.start * scale;
      const width = Math.max(lengthOf(span) * scale - 1, 1);
      const tone = toneOf(span);
      if (left + width < drawnTo + 0.5 && tone !== "bad") continue;
      drawnTo = Math.max(drawnTo, left + width);
      pen.fillStyle = colours[tone];
      pen.fillRect(left, top, width, boxHeight);
      pen.fillStyle = colours["on-bar"];
      if (width > 40 && laneHeight > 20 && pen.measureText(nameOf(span)).width < width - 8)
        pen.fillText(nameOf(span), left + 5, top + boxHeight / 2);
      pen.fillStyle = colours.critical;
      if (critical.has(span)) pen.fillRect(left, top + boxHeight + 1, width + 1, pathHeight);
    }
  });
}

export function spanAt(event: MouseEvent, schedule: Schedule): Span | undefined {
  const { labelWidth, scale, laneHeight } = layoutOf(schedule, (event.target as HTMLElement).clientWidth);
  const time = (event.offsetX - labelWidth) / scale;
  const lane = schedule.lanes[Math.floor((event.offsetY - axisHeight) / laneHeight)];
  return lane?.spans.find((span) => time >= span.start - 1 / scale && time <= span.end + 1 / scale);
}
