// Tables of runs summed up by the week or the day, in UTC.
import type { ComponentChildren } from "preact";
import { query, useApi } from "../api";
import { duration, number, percent, rate } from "../format";
import { Await, Bar, Table } from "../parts";

interface Period {
  from: string;
  runs: number;
  passed: number;
  cancelled: number;
  median_duration_s: number | null;
  median_queued_s: number | null;
  testing_s: number;
  saved_s: number;
}

const dayS = 24 * 3600;
/** 1 January 1970 was a Thursday. */
const firstMonday = 4;

const dateOf = ({ from }: Period) => new Date(from).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
const timeOrNothing = (seconds: number | null) => seconds !== null && duration(seconds);

interface Props {
  days: number;
  count: number;
  filters?: Record<string, string | undefined>;
  /** It gets them newest first, back to the oldest that had a run. */
  children: (periods: Period[]) => ComponentChildren;
}

function Periods({ days, count, filters, children }: Props) {
  const today = Math.floor(Date.now() / 1000 / dayS);
  const from = (today - ((today - firstMonday) % days) - (count - 1) * days) * dayS;
  const path = `periods?${query({ ...filters, from, days, count })}`;
  return (
    <Await of={useApi<{ complete: boolean; periods: Period[] }>(path, 1, ({ complete }) => !complete)}>
      {({ periods, complete }) => {
        const first = periods.findIndex(({ runs }) => runs > 0);
        return first < 0 ? (
          <p class="dim">No run of tests ended in this time.</p>
        ) : (
          <>
            {!complete && <p class="dim">The queue times and test times of some runs are still being read…</p>}
            {children(periods.slice(first).reverse())}
          </>
        );
      }}
    </Await>
  );
}

function Week({ week }: { week: Period }) {
  const judged = week.runs - week.cancelled;
  const parts: [string, number][] = [
    ["passed", week.passed],
    ["failed", judged - week.passed],
  ];
  return (
    <tr>
      <td class="name">{dateOf(week)}</td>
      <td class="share">
        {judged > 0 && <Bar parts={parts} total={judged} label={`${week.passed} of ${judged} passed`} />}
      </td>
      <td class="number">{judged > 0 && rate(week.passed, judged)}</td>
      <td class="number">{number(week.runs)}</td>
      <td class="number">{timeOrNothing(week.median_duration_s)}</td>
      <td class="number">{timeOrNothing(week.median_queued_s)}</td>
      <td class="number">{week.saved_s > 0 && duration(week.saved_s)}</td>
    </tr>
  );
}

export const ProjectWeeks = ({ filters }: Pick<Props, "filters">) => (
  <Periods days={7} count={12} filters={filters}>
    {(weeks) => (
      <Table
        headings={[
          "Week of",
          "Results",
          "#Pass rate",
          "#Runs",
          "#Median duration",
          "#Median queue time",
          "#Saved by --changed",
        ]}
      >
        {weeks.map((week) => (
          <Week week={week} />
        ))}
      </Table>
    )}
  </Periods>
);

export const LabDays = () => (
  <Periods days={1} count={28}>
    {(days) => {
      const busiest = Math.max(...days.map((day) => day.testing_s));
      return (
        <Table headings={["Day", "Against the busiest", "#Time in tests", "#Runs", "#Median queue time"]}>
          {days.map((day) => (
            <tr>
              <td class="name">{dateOf(day)}</td>
              <td class="share">
                <Bar
                  parts={[["done", day.testing_s]]}
                  total={busiest}
                  label={percent(day.testing_s / (busiest || 1))}
                />
              </td>
              <td class="number">{day.runs > 0 && duration(day.testing_s)}</td>
              <td class="number">{number(day.runs)}</td>
              <td class="number">{timeOrNothing(day.median_queued_s)}</td>
            </tr>
          ))}
        </Table>
      );
    }}
  </Periods>
);
