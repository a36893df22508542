// Where a run's time went, and what another number of agents would do to it.
import { groupBy } from "../format";
import type { Attempt } from "./model";

export interface Schedule {
  lanes: { label: string; attempts: Attempt[] }[];
  agents: number;
  start: number;
  length: number;
  testing: number;
  startingUp: number;
  last: Attempt;
}

export const endOf = (attempt: Attempt) => attempt.start + attempt.duration;

/** The gap before a process's first test is its start-up, unless it is far longer than most: then the slot was idle. */
function inferStartUps(lanes: Attempt[][]) {
  const gaps = new Map<Attempt, number>();
  for (const lane of lanes) {
    lane.forEach((attempt, index) => {
      attempt.startUp = attempt.setUp;
      if (!attempt.previous && index > 0) gaps.set(attempt, Math.max(attempt.start - endOf(lane[index - 1]), 0));
    });
  }
  const usual = Float64Array.from(gaps.values()).sort()[gaps.size >> 1] ?? 0;
  for (const [first] of lanes) first.startUp = Math.max(first.setUp, usual);
  for (const [attempt, gap] of gaps) attempt.startUp = Math.max(attempt.setUp, gap > 3 * usual ? usual : gap);
}

export function scheduleOf(attempts: Attempt[]): Schedule {
  const bySlot = groupBy(attempts, (attempt) => `${attempt.agent} · ${attempt.slot}`);
  inferStartUps([...bySlot.values()]);
  let [start, testing, startingUp, last] = [Infinity, 0, 0, attempts[0]];
  for (const attempt of attempts) {
    start = Math.min(start, attempt.start - attempt.startUp);
    testing += attempt.duration;
    startingUp += attempt.startUp;
    if (endOf(attempt) > endOf(last)) last = attempt;
  }
  const lanes = [...bySlot]
    .map(([label, inLane]) => ({ label, attempts: inLane }))
    .sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }));
  const agents = new Set(lanes.map((lane) => lane.attempts[0].agent)).size;
  return { lanes, agents, start, length: Math.max(endOf(last) - start, 0.001), testing, startingUp, last };
}

/** Deals the same tests out longest first, with today's start-up cost on each slot. It knows nothing of locks. */
export function predict(schedule: Schedule, attempts: Attempt[], slots: number): number {
  const durations = Float64Array.from(attempts, (attempt) => attempt.duration).sort();
  const loads = new Float64Array(slots);
  // Beyond the longest few for each slot, the rest level out.
  for (const length of durations.subarray(-4 * slots).reverse()) {
    loads[loads.indexOf(loads.reduce((a, b) => Math.min(a, b)))] += length;
  }
  const busiest = loads.reduce((a, b) => Math.max(a, b));
  return Math.max(busiest, schedule.testing / slots) + schedule.startingUp / schedule.lanes.length;
}
