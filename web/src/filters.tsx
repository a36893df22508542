// Fields that narrow a page. Each keeps its value in a parameter of the address.
import { useState } from "preact/hooks";
import { amend } from "./route";

/** Another choice starts from the first page. */
const choose = (name: string, value: string) => amend({ [name]: value, before: undefined });

/** The properties of an input. Typing shows at once, and the address follows. */
export function useTyping(params: Record<string, string>, name: string) {
  const [typed, setTyped] = useState<string>();
  return {
    value: typed ?? params[name] ?? "",
    onInput: ({ currentTarget: { value } }: { currentTarget: HTMLInputElement }) => {
      setTyped(value);
      choose(name, value);
    },
    onBlur: () => setTyped(undefined),
  };
}

export const Search = ({ of }: { of: ReturnType<typeof useTyping> }) => (
  <input type="search" aria-label="Search tests" placeholder="Search tests ( / )" {...of} />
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
      <select value={value} onChange={(event) => choose(name, event.currentTarget.value)}>
        {ifNone && <option value="">{ifNone}</option>}
        {[...new Set([...options, value])].map((option) => option && <option>{option}</option>)}
      </select>
    </label>
  );
}

export const Field = ({ label, name, params, type = "text" }: FilterProps & { type?: "text" | "date" }) => (
  <label>
    {label}
    <input type={type as "text"} {...useTyping(params, name)} />
  </label>
);
