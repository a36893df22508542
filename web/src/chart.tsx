import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { number } from "./format";
import { colourOf, useDrawing } from "./parts";

export interface Series {
  label: string;
  colour: string;
  values: (number | null)[];
  style?: "dashed" | "points";
}

interface Props {
  title: string;
  xLabel: string;
  x: number[];
  series: Series[];
  format?: (value: number) => string;
}

export function Chart({ title, xLabel, x, series, format = number }: Props) {
  const plot = useRef<uPlot | undefined>(undefined);
  useEffect(() => () => plot.current?.destroy(), []);
  const holder = useDrawing<HTMLDivElement>(
    (target) => {
      const axis = { stroke: colourOf("dim"), grid: { stroke: colourOf("line"), width: 1 }, ticks: { show: false } };
      const options: uPlot.Options = {
        width: target.clientWidth,
        height: 200,
        scales: { x: { time: false }, y: { range: (_plot, _least, most) => [0, most * 1.1 || 1] } },
        axes: [
          { ...axis, size: 30, incrs: [1, 2, 5, 10, 30, 60, 300, 600, 1800, 3600, 1e4, 1e5] },
          { ...axis, size: 65, values: (_plot, ticks) => ticks.map(format) },
        ],
        series: [
          { label: xLabel },
          ...series.map(({ label, colour, style }): uPlot.Series => {
            const stroke = colourOf(colour);
            const value = (_plot: uPlot, at: number | null) => (at === null ? "–" : format(at));
            if (style === "points")
              return { label, stroke, value, paths: () => null, points: { show: true, size: 8, fill: stroke } };
            return { label, stroke, value, width: 2, dash: style === "dashed" ? [5, 5] : undefined };
          }),
        ],
      };
      plot.current?.destroy();
      plot.current = new uPlot(options, [x, ...series.map((line) => line.values)], target);
    },
    [x, series],
  );
  return (
    <section class="card">
      <h2>{title}</h2>
      <div ref={holder} />
    </section>
  );
}
