import { useState } from "preact/hooks";
import { call, type Me, useApi } from "../api";
import { duration } from "../format";
import { Await, Badge, Empty, Some, Text, Title, Trouble, useAction } from "../parts";
import { link } from "../route";

interface Agent {
  name: string;
  state: string;
  offline: boolean;
  weight: number;
  slots: number;
  busy_slots: number;
  paused_because: string;
  attributes: Record<string, string[]>;
  running: { run: number; test: string; for_s: number }[];
}

/** These have fields of their own in the editor. */
const addressFields = { ip_range: "Address range for load tests", ip_adapter: "Network adapter" };

const assignmentsOf = (agent: Agent) =>
  Object.entries(agent.attributes).flatMap(([name, values]) =>
    values.length > 0 ? values.map((value) => `${name}=${value}`) : [name],
  );

const pathOf = (agent: Agent) => `agents/${encodeURIComponent(agent.name)}`;

function Editor({ agent, close }: { agent: Agent; close: () => void }) {
  const [original] = useState(agent);
  const { error, act } = useAction(close);
  const before = assignmentsOf(original).filter((text) => !text.startsWith("name="));
  const isFree = (text: string) => !(text.split("=")[0] in addressFields);
  const save = (form: FormData) => {
    const after = [
      ...String(form.get("attributes")).split("\n"),
      ...Object.keys(addressFields).map((name) => (form.get(name) ? `${name}=${form.get(name)}` : "")),
    ]
      .map((line) => line.trim().replace(/\s*=\s*/, "="))
      .filter(Boolean);
    const changed = (name: "weight" | "slots") =>
      Number(form.get(name)) === original[name] ? undefined : Number(form.get(name));
    return call(pathOf(agent), "PATCH", {
      weight: changed("weight"),
      slots: changed("slots"),
      remove: before.filter((text) => !after.includes(text)),
      add: after.filter((text) => !before.includes(text)),
    });
  };
  return (
    <form onSubmit={(event) => act(() => save(new FormData(event.currentTarget)))(event)}>
      <label>
        Weight <input name="weight" type="number" min={1} required defaultValue={original.weight} />
      </label>
      <label>
        Slots <input name="slots" type="number" min={1} required defaultValue={original.slots} />
      </label>
      {Object.entries(addressFields).map(([name, label]) => (
        <label>
          {label} <input name={name} defaultValue={original.attributes[name]?.join(",")} />
        </label>
      ))}
      <label class="wide">
        Attributes, one name=value a line
        <textarea name="attributes" rows={8} defaultValue={before.filter(isFree).join("\n")} />
      </label>
      <div class="wide">
        <Trouble error={error} />
        <button class="primary">Save</button>{" "}
        <button type="button" onClick={close}>
          Discard
        </button>
      </div>
    </form>
  );
}

function AgentCard({ agent, me, reload }: { agent: Agent; me: Me; reload: () => void }) {
  const [editing, setEditing] = useState(false);
  const { error, act } = useAction(reload);
  const path = pathOf(agent);
  const remove = async () =>
    confirm(`Remove ${agent.name}? It will need a token to join again.`) && call(path, "DELETE");
  return (
    <section class="card" aria-label={agent.name}>
      <div class="title">
        <h2>{agent.name}</h2>
        <Badge of={agent.state} />
        <span class="dim">
          {agent.busy_slots} of {agent.slots} slots busy · weight {agent.weight}
          {agent.state === "restarting" && " · restarts when its tests have ended"}
          {agent.paused_because && ` · takes no work: ${agent.paused_because}`}
        </span>
        {me.role === "admin" && !editing && (
          <div class="actions">
            <button onClick={() => setEditing(true)}>Edit</button>
            <button onClick={act(() => call(path, "PATCH", { offline: !agent.offline }))}>
              {agent.offline ? "Bring online" : "Take offline"}
            </button>
            {agent.state !== "disconnected" && agent.state !== "restarting" && (
              <button onClick={act(() => call(`${path}/restart`, "POST"))}>Restart</button>
            )}
            {(agent.offline || agent.state === "disconnected") && <button onClick={act(remove)}>Remove</button>}
          </div>
        )}
      </div>
      <Trouble error={error} />
      {editing ? (
        <Editor agent={agent} close={() => (setEditing(false), reload())} />
      ) : (
        <ul class="chips">
          {Object.entries(agent.attributes).map(
            ([name, values]) =>
              name !== "name" && (
                <li>
                  <span class="dim">{name}</span> {values.join(", ")}
                </li>
              ),
          )}
        </ul>
      )}
      {agent.running.length > 0 && (
        <ul class="running">
          {agent.running.map(({ run, test, for_s }) => (
            <li>
              <a href={link(`runs/${run}`)}>Run {run}</a> {test} <span class="dim">{duration(for_s)}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function AgentsPage({ me }: { me: Me }) {
  const agents = useApi<Agent[]>("agents", 1);
  const [token, setToken] = useState("");
  const { error, act } = useAction();
  const add = act(async () => setToken((await call<{ token: string }>("tokens", "POST", { role: "agent" })).token));
  return (
    <>
      <Title text="Agents">
        {me.role === "admin" && (
          <div class="actions">
            <button class="primary" onClick={add}>
              Add an agent
            </button>
          </div>
        )}
      </Title>
      <Trouble error={error} />
      {token && (
        <section class="card">
          <p>Run this on each new machine. The token is shown only now, and works until it is revoked.</p>
          <Text>MUSTER_TOKEN={token} muster agent</Text>
        </section>
      )}
      <Await of={agents}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="No agent has joined">
              {me.role === "admin"
                ? "“Add an agent” gives the command to run on one."
                : "An administrator can add one."}
            </Empty>
          ) : (
            <Some of={all} step={50}>
              {(shown) =>
                shown.map((agent) => <AgentCard key={agent.name} agent={agent} me={me} reload={agents.reload} />)
              }
            </Some>
          )
        }
      </Await>
    </>
  );
}
