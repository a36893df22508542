import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { number } from "./format";
import { type Colour, colourOf, useDrawing } from "./parts";

export interface Series {
  label: string;
  colour: Colour;
  values: (number | null)[];
  style?: "dashed" | "points";
  /** It has another unit, and so an axis of its own on the right. */
  apart?: boolean;
}

interface Props {
  title: string;
  xLabel: string;
  x: number[];
  series: Series[];
  format?: (value: number) => string;
  /** The part up to this x is shaded. */
  shadedUntil?: number;
}

function shade(plot: uPlot, until: number) {
  if (until <= 0) return;
  const { left, top, width, height } = plot.bbox;
  plot.ctx.save();
  plot.ctx.globalAlpha = 0.15;
  plot.ctx.fillStyle = colourOf("dim");
  plot.ctx.fillRect(left, top, Math.min(Math.max(plot.valToPos(until, "x", true) - left, 0), width), height);
  plot.ctx.restore();
}

export function Chart({ title, xLabel, x, series, format = number, shadedUntil = 0 }: Props) {
  const plot = useRef<uPlot | undefined>(undefined);
  useEffect(() => () => plot.current?.destroy(), []);
  // New values go into the plot that is there, which keeps the reader's cursor.
  const data = useRef<uPlot.AlignedData>([]);
  data.current = [x, ...series.map((line) => line.values)];
  const lines = series.map(({ label }) => label).join("\n");
  useEffect(() => {
    if (plot.current?.series.length === data.current.length) plot.current.setData(data.current);
  }, [x, series]);
  const holder = useDrawing<HTMLDivElement>(
    (target) => {
      const axis = { stroke: colourOf("dim"), grid: { stroke: colourOf("line"), width: 1 }, ticks: { show: false } };
      const fromZero: uPlot.Scale = { range: (_plot, _least, most) => [0, most * 1.1 || 1] };
      const yAxis: uPlot.Axis = { ...axis, size: 65, values: (_plot, ticks) => ticks.map(format) };
      const rightAxes = series
        .filter(({ apart }) => apart)
        .map(({ colour }) => ({ ...yAxis, scale: "apart", side: 1, stroke: colourOf(colour), grid: { show: false } }));
      const options: uPlot.Options = {
        width: target.clientWidth,
        height: 200,
        hooks: { drawClear: [(drawn) => shade(drawn, shadedUntil)] },
        scales: {
          x: { time: false, ...(shadedUntil > 0 && { range: (_plot, _least, most) => [0, most] }) },
          y: fromZero,
          apart: fromZero,
        },
        axes: [
          { ...axis, size: 30, incrs: [1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 1e4, 1e5] },
          yAxis,
          ...rightAxes,
        ],
        series: [
          { label: xLabel },
          ...series.map(({ label, colour, style, apart }): uPlot.Series => {
            const stroke = colourOf(colour);
            const value = (_plot: uPlot, at: number | null) => (at === null ? "–" : format(at));
            if (style === "points")
              return { label, stroke, value, paths: () => null, points: { show: true, size: 8, fill: stroke } };
            return {
              label,
              stroke,
              value,
              scale: apart ? "apart" : "y",
              width: 2,
              dash: style === "dashed" ? [5, 5] : undefined,
            };
          }),
        ],
      };
      plot.current?.destroy();
      plot.current = new uPlot(options, data.current, target);
    },
    [lines, shadedUntil],
  );
  return (
    <section class="card">
      <h2>{title}</h2>
      <div ref={holder} />
    </section>
  );
}
