// Small pieces that every page uses.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError, Loaded } from "./api";
import { number, words } from "./format";

type Children = { children?: ComponentChildren };

/** As many as style/phone.css has rules for. */
const mostStackedColumns = 10;

export const Badge = ({ of }: { of: string }) => <span class={`badge ${of}`}>{words(of)}</span>;

export function Title({ text, children }: { text: string } & Children) {
  useEffect(() => void (document.title = `${text} · Muster`), [text]);
  return (
    <div class="title">
      <h1>{text}</h1>
      {children}
    </div>
  );
}

export const Empty = ({ title, children }: { title: string } & Children) => (
  <div class="empty">
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export const Trouble = ({ error }: { error?: ApiError }) =>
  error ? (
    <p class="trouble" role="alert">
      <strong>{error.message}</strong> {error.hint && `— ${error.hint}`}
    </p>
  ) : null;

export function Await<Value>({
  of,
  children,
}: {
  of: Omit<Loaded<Value>, "reload">;
  children: (value: Value) => ComponentChildren;
}) {
  return (
    <>
      <Trouble error={of.error} />
      {of.value !== undefined ? children(of.value) : !of.error && <p class="dim">Loading…</p>}
    </>
  );
}

export const Text = ({ children }: Children) => <pre tabIndex={0}>{children}</pre>;

/** A heading that starts with "#" is of a column of numbers. On a phone, each cell shows its own heading. */
export function Table({ headings, children }: { headings: string[] } & Children) {
  const labels = headings.map((heading) => heading.replace(/^#/, ""));
  const style = Object.fromEntries(labels.map((label, index) => [`--heading-${index + 1}`, JSON.stringify(label)]));
  return (
    <div class={`table ${headings.length <= mostStackedColumns ? "stacks" : ""}`} style={style}>
      <table>
        <thead>
          <tr>
            {headings.map((heading, index) => (
              <th class={heading.startsWith("#") ? "number" : ""}>{labels[index]}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

interface SomeProps<Item> {
  of: Item[];
  step: number;
  /** It comes first if it would otherwise be hidden. */
  pinned?: Item;
  children: (items: Item[]) => ComponentChildren;
}

/** Shows the start of a long list, and more of it on request. */
export function Some<Item>({ of, step, pinned, children }: SomeProps<Item>) {
  const [count, setCount] = useState(step);
  const shown = of.slice(0, count);
  if (pinned && of.includes(pinned, count)) shown.unshift(pinned);
  const left = of.length - shown.length;
  return (
    <>
      {children(shown)}
      {left > 0 && (
        <button class="more" onClick={() => setCount(count + 5 * step)}>
          Show more ({number(left)} left)
        </button>
      )}
    </>
  );
}

/**
 * Runs what a button asks for, and keeps the refusal if there is one. The second click of a double click does nothing,
 * even if another button has taken the first one's place.
 */
export function useAction(after?: () => void) {
  const [error, setError] = useState<ApiError>();
  const isBusy = useRef(false);
  const act = (action: () => Promise<unknown>) => (event?: Event) => {
    event?.preventDefault();
    if (isBusy.current || (event instanceof MouseEvent && event.detail > 1)) return;
    isBusy.current = true;
    setError(undefined);
    action()
      .then(after, setError)
      .finally(() => (isBusy.current = false));
  };
  return { error, act };
}

export function Bar({ parts, total, label }: { parts: [string, number][]; total: number; label?: string }) {
  const present = parts.filter(([, count]) => count > 0);
  label ??= present.map(([kind, count]) => `${count} ${words(kind)}`).join(", ") || "no results";
  return (
    <div class="bar" role="img" aria-label={label} title={label}>
      {present.map(([kind, count]) => (
        <span class={kind} style={{ width: `${(100 * count) / total}%` }} />
      ))}
    </div>
  );
}

export const Figure = ({ label, children }: { label: string } & Children) => (
  <div>
    <dt>{label}</dt>
    <dd>{children}</dd>
  </div>
);

/** The variables of style/theme.css that drawings use. */
export type Colour =
  "good" | "bad" | "warn" | "idle" | "link" | "critical" | "overhead" | "text" | "dim" | "line" | "on-bar";

export const colourOf = (name: Colour) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Draws into an element, and again when its width or the colour scheme changes. */
export function useDrawing<Target extends HTMLElement>(draw: (target: Target) => void, inputs: unknown[]) {
  const [target, setTarget] = useState<Target | null>(null);
  useEffect(() => {
    if (!target) return;
    const redraw = () => draw(target);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", redraw);
    addEventListener("resize", redraw);
    redraw();
    return () => {
      scheme.removeEventListener("change", redraw);
      removeEventListener("resize", redraw);
    };
  }, [target, ...inputs]);
  return setTarget;
}
