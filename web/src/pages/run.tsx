import { call, type Me, type RunSummary, useApi } from "../api";
import { Await, Trouble, useAction } from "../parts";
import { link } from "../route";
import { useRun } from "../run/model";
import { RunView } from "../run/view";
import { LoadPage } from "./load";

interface Props {
  id: string;
  params: Record<string, string>;
  me: Me;
}

export function RunActions({ run, me }: { run: RunSummary; me: Me }) {
  const { error, act } = useAction();
  const rerun = (failed_only: boolean) =>
    act(async () =>
      location.assign(link(`runs/${(await call<{ id: number }>(`runs/${run.id}/rerun`, "POST", { failed_only })).id}`)),
    );
  if (me.role === "viewer") return null;
  const isCutShort = run.state === "cancelled" || run.state === "incomplete";
  const mayRerunPart = run.kind === "tests" && run.exit_code !== null && !me.local && (run.failures > 0 || isCutShort);
  const mayCancel = run.exit_code === null && (me.role === "admin" || run.user === me.name);
  return (
    <>
      <Trouble error={error} />
      {mayCancel && <button onClick={act(() => call(`runs/${run.id}/cancel`, "POST"))}>Cancel</button>}
      {run.exit_code !== null && me.local && <code>muster runs rerun {run.id}</code>}
      {run.exit_code !== null && !me.local && <button onClick={rerun(false)}>Rerun</button>}
      {mayRerunPart && <button onClick={rerun(true)}>{run.failures > 0 ? "Rerun failed" : "Rerun unfinished"}</button>}
    </>
  );
}

function TestRunPage({ id, params, me }: Props) {
  const { run, error } = useRun(id);
  return (
    <Await of={{ value: run, error }}>
      {(loaded) => (
        <RunView run={loaded} params={params}>
          <RunActions run={loaded.summary} me={me} />
        </RunView>
      )}
    </Await>
  );
}

export function RunPage(props: Props) {
  const isLiveLoad = (run: RunSummary) => run.kind === "load" && run.exit_code === null;
  return (
    <Await of={useApi<RunSummary>(`runs/${encodeURIComponent(props.id)}`, 1, isLiveLoad)}>
      {(run) =>
        run.kind === "load" ? (
          <LoadPage run={run} params={props.params}>
            <RunActions run={run} me={props.me} />
          </LoadPage>
        ) : (
          <TestRunPage {...props} />
        )
      }
    </Await>
  );
}
