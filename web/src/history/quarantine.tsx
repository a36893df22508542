import { useState } from "preact/hooks";
import { call, type Me, query, useApi } from "../api";
import { Await, Table, Trouble, useAction } from "../parts";
import { link } from "../route";

interface Quarantine {
  source: string;
  name: string;
  reason: string;
  last_day: string;
  author: string;
}

type TestName = Record<"project" | "source" | "name", string>;

const usualDays = 14;

const useQuarantines = (project: string) => useApi<Quarantine[]>(`quarantines?${query({ project })}`);
const dayAfter = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);

function Form({ test, close }: { test: TestName; close: () => void }) {
  const { error, act } = useAction(close);
  const save = (form: FormData) => call("quarantines", "POST", { ...test, ...Object.fromEntries(form) });
  return (
    <form class="card" onSubmit={(event) => act(() => save(new FormData(event.currentTarget)))(event)}>
      <p class="wide">The test still runs, but its failures do not fail the runs of {test.project}.</p>
      <label class="wide">
        Reason <input name="reason" required maxLength={500} />
      </label>
      <label>
        Last day (UTC){" "}
        <input name="last_day" type="date" required min={dayAfter(0)} defaultValue={dayAfter(usualDays)} />
      </label>
      <div class="wide">
        <Trouble error={error} />
        <button class="primary">Quarantine</button>{" "}
        <button type="button" onClick={close}>
          Discard
        </button>
      </div>
    </form>
  );
}

export function TestQuarantine({ test, me }: { test: TestName; me: Me }) {
  const all = useQuarantines(test.project);
  const [editing, setEditing] = useState(false);
  const { error, act } = useAction(all.reload);
  const own = all.value?.find(({ source, name }) => source === test.source && name === test.name);
  const mayChange = me.role !== "viewer" && all.value !== undefined;
  if (editing) return <Form test={test} close={() => (setEditing(false), all.reload())} />;
  if (!own) return mayChange ? <button onClick={() => setEditing(true)}>Quarantine…</button> : null;
  return (
    <section class="card" aria-label="Quarantine">
      <p>
        <strong>Quarantined</strong> by {own.author} until {own.last_day}: {own.reason}
      </p>
      <Trouble error={error} />
      {mayChange && (
        <button onClick={act(() => call(`quarantines?${query(test)}`, "DELETE"))}>Lift the quarantine</button>
      )}
    </section>
  );
}

export const ProjectQuarantines = ({ project }: { project: string }) => (
  <Await of={useQuarantines(project)}>
    {(all) =>
      all.length > 0 && (
        <section aria-label="In quarantine">
          <h2>In quarantine</h2>
          <Table headings={["Test", "Source", "Reason", "By", "#Until"]}>
            {all.map(({ source, name, reason, author, last_day }) => (
              <tr>
                <td class="name">
                  <a href={link("test", { project, source, name })}>{name}</a>
                </td>
                <td class="dim">{source}</td>
                <td class="long">{reason}</td>
                <td>{author}</td>
                <td class="number">{last_day}</td>
              </tr>
            ))}
          </Table>
        </section>
      )
    }
  </Await>
);
