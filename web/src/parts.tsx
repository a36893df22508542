// Small pieces that every page uses.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError, Loaded } from "./api";
import { number, words } from "./format";
import { amend } from "./route";

type Children = { children?: ComponentChildren };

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

/** A heading that starts with "#" is of a column of numbers. */
export const Table = ({ headings, children }: { headings: string[] } & Children) => (
  <div class="table">
    <table>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th class={heading.startsWith("#") ? "number" : ""}>{heading.replace(/^#/, "")}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** Shows the start of a long list, and more of it on request. */
export function Some<Item>(props: { of: Item[]; step: number; children: (items: Item[]) => ComponentChildren }) {
  const [shown, setShown] = useState(props.step);
  const left = props.of.length - shown;
  return (
    <>
      {props.children(props.of.slice(0, shown))}
      {left > 0 && (
        <button class="more" onClick={() => setShown(shown + 5 * props.step)}>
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

export function Bar({ parts, total }: { parts: [string, number][]; total: number }) {
  const present = parts.filter(([, count]) => count > 0);
  const label = present.map(([kind, count]) => `${count} ${words(kind)}`).join(", ") || "no results";
  return (
    <div class="bar" role="img" aria-label={label} title={label}>
      {present.map(([kind, count]) => (
        <span class={kind} style={{ width: `${(100 * count) / total}%` }} />
      ))}
    </div>
  );
}

/** The text in the parameter `q`. Typing shows at once, and the address follows. */
export function useSearch(params: Record<string, string>) {
  const [typed, setTyped] = useState<string>();
  return { text: typed ?? params.q ?? "", setTyped };
}

export const Search = ({ of }: { of: ReturnType<typeof useSearch> }) => (
  <input
    type="search"
    aria-label="Search tests"
    placeholder="Search tests ( / )"
    value={of.text}
    onInput={(event) => {
      of.setTyped(event.currentTarget.value);
      amend({ q: event.currentTarget.value });
    }}
    onBlur={() => of.setTyped(undefined)}
  />
);

interface FilterProps {
  label: string;
  /** Of the parameter that holds its value. */
  name: string;
  params: Record<string, string>;
}

/** Without `ifNone`, the first option stands for no choice. */
export function Choice({ label, name, params, options, ifNone }: FilterProps & { options: string[]; ifNone?: string }) {
  const value = params[name] ?? (ifNone ? "" : options[0]);
  return (
    <label>
      {label}
      <select value={value} onChange={(event) => amend({ [name]: event.currentTarget.value, before: undefined })}>
        {ifNone && <option value="">{ifNone}</option>}
        {[...new Set([...options, value])].map((option) => option && <option>{option}</option>)}
      </select>
    </label>
  );
}

export const Figure = ({ label, children }: { label: string } & Children) => (
  <div>
    <dt>{label}</dt>
    <dd>{children}</dd>
  </div>
);

export const colourOf = (name: string) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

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
