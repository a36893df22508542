// Where a run's time went: what each slot did, and the chain of steps that decided when the run ended.
import { groupBy } from "../format";
import type { Attempt, Phase, Run } from "./model";

/** A test or a phase, in seconds since the run's submission. */
export interface Span {
  kind: Phase["kind"] | "test";
  lane: string;
  start: number;
  end: number;
  attempt?: Attempt;
  phase?: Phase;
}

export interface Lane {
  label: string;
  isSlot: boolean;
  spans: Span[];
}

export interface Schedule {
  lanes: Lane[];
  slots: number;
  length: number;
  /** Shares of the slots' time. */
  testing: number;
  overhead: number;
  criticalPath: Span[];
  /** The longest step of that path, unless it is too short to blame. */
  heldUp?: Span;
}

/** A step that starts within this of another's end in its lane follows from it. */
const longestHandOver = 0.05;
/** Hosts are heard a little late, so neighbours may seem to overlap by this much. */
const jitter = 0.005;
const leastShareToBlame = 0.1;

export const lengthOf = (span: Span) => span.end - span.start;

/** Agents' clocks differ, and each one's queueing begins at the run's submission. */
function spansOf(run: Run): Span[] {
  const queueing = run.phases.filter((phase) => phase.kind === "queueing");
  const origins = new Map(queueing.map((phase) => [phase.agent, phase.started_at]));
  const submitted = Date.parse(run.summary.created_at) / 1000;
  const place = (agent: string, slot: number | null, at: number, length: number) => {
    const start = Math.max(at - (origins.get(agent) ?? submitted), 0);
    return { lane: slot === null ? agent : `${agent} · ${slot}`, start, end: start + length };
  };
  const spans: Span[] = run.attempts.map((attempt) => ({
    kind: "test",
    attempt,
    ...place(attempt.agent, attempt.slot, attempt.start, attempt.duration),
  }));
  for (const phase of run.phases) {
    if (phase.kind !== "queueing")
      spans.push({ kind: phase.kind, phase, ...place(phase.agent, phase.slot, phase.started_at, phase.duration_s) });
  }
  // The run itself waits only until some agent begins.
  const begun = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
  const first = queueing.sort((a, b) => a.duration_s - b.duration_s)[0];
  if (first)
    spans.push({ kind: "queueing", phase: first, lane: first.agent, start: 0, end: Math.min(begun, first.duration_s) });
  return spans.sort((a, b) => a.start - b.start);
}

/** From the last step backwards: each waited for the one before it in its lane, or else for whatever ended last. */
function criticalPathOf(spans: Span[], lanes: Lane[]): Span[] {
  const before = new Map<Span, Span>();
  for (const lane of lanes) lane.spans.forEach((span, index) => index > 0 && before.set(span, lane.spans[index - 1]));
  const byEnd = [...spans].sort((a, b) => a.end - b.end);
  const path: Span[] = [];
  for (let span = byEnd.pop(); span;) {
    path.push(span);
    const { start } = span;
    const neighbour = before.get(span);
    if (neighbour && Math.abs(start - neighbour.end) <= longestHandOver) span = neighbour;
    else {
      do span = byEnd.pop();
      while (span && (span.end > start + jitter || span.start >= start));
    }
  }
  return path.reverse();
}

/** The time that some of them cover. They are in the order of their starts. */
function covered(spans: Span[]): number {
  let [total, reached] = [0, 0];
  for (const { start, end } of spans) {
    total += Math.max(end - Math.max(start, reached), 0);
    reached = Math.max(reached, end);
  }
  return total;
}

export function scheduleOf(run: Run): Schedule {
  const spans = spansOf(run);
  const lanes = [...groupBy(spans, (span) => span.lane)]
    .map(([label, inLane]) => ({ label, isSlot: inLane[0].phase?.slot !== null, spans: inLane }))
    .sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }));
  const slots = lanes.filter((lane) => lane.isSlot);
  const length = spans.reduce((most, span) => Math.max(most, span.end), Math.max(run.summary.duration_s, 0.001));
  const shareOf = (wanted: (span: Span) => boolean) =>
    slots.reduce((sum, lane) => sum + covered(lane.spans.filter(wanted)), 0) / (length * slots.length || 1);
  const testing = shareOf((span) => span.kind === "test");
  const criticalPath = criticalPathOf(spans, lanes);
  const longest = criticalPath.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  return {
    lanes,
    slots: slots.length,
    length,
    testing,
    overhead: shareOf(() => true) - testing,
    criticalPath,
    heldUp: lengthOf(longest) >= leastShareToBlame * length ? longest : undefined,
  };
}
