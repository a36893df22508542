import { useApi } from "../api";
import { LabDays } from "../history/periods";
import { Await, Badge, Table, Title } from "../parts";

interface Pool {
  name: string;
  engine: string;
  state: string;
  reason: string;
  min: number;
  max: number;
  desired: number;
  starting: number;
  agents: number;
  slots: number;
}

const Pools = ({ pools }: { pools: Pool[] }) => (
  <Table headings={["State", "Pool", "Engine", "#Agents", "#Starting", "#Needed", "#Limits", "#Slots each"]}>
    {pools.map((pool) => (
      <tr key={pool.name}>
        <td class="tight">
          <Badge of={pool.state} />
        </td>
        <td class="name">
          {pool.name} {pool.reason && <div class="dim">{pool.reason}</div>}
        </td>
        <td>{pool.engine}</td>
        {[pool.agents, pool.starting, pool.desired, `${pool.min} to ${pool.max}`, pool.slots].map((value) => (
          <td class="number">{value}</td>
        ))}
      </tr>
    ))}
  </Table>
);

export const LabPage = () => (
  <>
    <Title text="Lab" />
    <section aria-label="Pools">
      <h2>Pools</h2>
      <Await of={useApi<Pool[]>("pools", 2)}>
        {(pools) =>
          pools.length > 0 ? (
            <Pools pools={pools} />
          ) : (
            <p class="dim">No pool starts agents on demand. They are set in controller.toml.</p>
          )
        }
      </Await>
    </section>
    <section aria-label="Use in the last 28 days">
      <h2>Use in the last 28 days</h2>
      <LabDays />
    </section>
  </>
);
