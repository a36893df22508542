// Calls to the controller. docs/openapi.yaml describes them.
import { useEffect, useState } from "preact/hooks";

export type Outcome = "not_run" | "skipped" | "passed" | "flaky" | "failed" | "timed_out" | "crashed";

export interface Me {
  name: string;
  role: "viewer" | "user" | "admin";
  local: boolean;
  url: string | null;
}

export interface Progress {
  left_s: number | null;
  busy_agents: number;
  waiting_for: string;
  running: { test: number; agent: string; for_s: number }[];
}

export interface RunSummary {
  id: number;
  kind: "tests" | "load";
  project: string;
  user: string;
  title: string;
  created_at: string;
  state: string;
  exit_code: number | null;
  duration_s: number;
  tests: number;
  settled: number;
  failures: number;
  labels: Record<string, string>;
  progress?: Progress | null;
  outcomes?: Record<Outcome, number> | null;
}

export interface Project {
  name: string;
  runs: number;
  latest_run: number;
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly hint = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

/** Fired on the window when the controller no longer takes this browser's session. */
export const sessionEnded = "muster-session-ended";

/** `ifUnreachable` is the hint for when there is no answer. */
export async function send<Reply>(address: string, request: RequestInit, ifUnreachable: string): Promise<Reply> {
  const response = await fetch(address, request).catch(() => {
    throw new ApiError("the controller cannot be reached", ifUnreachable);
  });
  const reply = await response.json().catch(() => ({}));
  if (response.status === 401 && address.startsWith("/api/")) dispatchEvent(new Event(sessionEnded));
  if (!response.ok) throw new ApiError(reply.error ?? `HTTP status ${response.status}`, reply.hint, response.status);
  return reply;
}

export const call = <Reply>(path: string, method = "GET", body?: object) =>
  send<Reply>(
    `/api/v1/${path}`,
    { method, body: body && JSON.stringify(body) },
    method === "GET" ? "this page keeps trying" : "try again when it is back",
  );

export function query(values: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return pairs.map(([key, value]) => `${key}=${encodeURIComponent(value ?? "")}`).join("&");
}

export const pause = (seconds: number) => new Promise((resume) => setTimeout(resume, seconds * 1000));

export interface Loaded<Value> {
  value?: Value;
  error?: ApiError;
  reload: () => void;
}

/** Reads `path`, with a `question` as the body of a POST, and again every `everyS` seconds for as long as `isLive` says. */
export function useApi<Value>(
  path: string | undefined,
  everyS = 0,
  isLive: (value: Value) => boolean = () => true,
  question?: object,
): Loaded<Value> {
  const [state, setState] = useState<{ key?: string; value?: Value; error?: ApiError }>({});
  const key = JSON.stringify([path, question]);
  const [round, setRound] = useState(0);
  useEffect(() => {
    let wanted = true;
    void (async () => {
      while (wanted && path) {
        try {
          const value = await call<Value>(path, question ? "POST" : "GET", question);
          if (wanted) setState({ key, value });
          if (!everyS || !isLive(value)) return;
        } catch (error) {
          if (wanted) setState((old) => ({ ...(old.key === key ? old : {}), key, error: error as ApiError }));
          if ((error as ApiError).status >= 400 && (error as ApiError).status < 500) return;
        }
        await pause(everyS || 2);
      }
    })();
    return () => (wanted = false);
  }, [key, round]);
  return { ...(state.key === key ? state : {}), reload: () => setRound(round + 1) };
}
