import type { AddressPorts, NodePorts, PortUse } from "sandtable";
import { Empty, Icon, Source, Table, usePage } from "../parts";
import { useView } from "../run/useView";
import { explain, inspected } from "../state/ui";

/** Who holds which port on which address, and who is kept out by it. */
export function Ports() {
  const { value, error } = useView("ports");
  const uses = (node: NodePorts) => node.addresses.flatMap((address) => address.ports);
  const rank = (node: NodePorts) => Number(uses(node).some(isWanted)) + Number(uses(node).length > 0);
  const [nodes, more] = usePage(value?.toSorted((a, b) => rank(b) - rank(a)) ?? [], 50);
  if (error) return <Empty>{error}</Empty>;
  if (!value) return null;
  if (!value.some((node) => node.addresses.length > 0)) return <Empty>No node has an address.</Empty>;
  return (
    <div class="stack ports">
      <Table label="Ports by node and address" heads={["Node", "Address", "Ports"]}>
        {nodes.flatMap(({ node, addresses }) =>
          addresses.map((address, index) => (
            <tr key={`${node} ${address.address}`}>
              {index === 0 && (
                <th scope="row" rowSpan={addresses.length}>
                  <button type="button" class="link" onClick={() => (inspected.value = { node })}>
                    {node}
                  </button>
                </th>
              )}
              <Address address={address} />
            </tr>
          )),
        )}
      </Table>
      {more}
    </div>
  );
}

function isWanted(use: PortUse): boolean {
  return use.wanted_by.length > 0;
}

function Address({ address }: { address: AddressPorts }) {
  const [ports, more] = usePage(
    address.ports.toSorted((a, b) => Number(isWanted(b)) - Number(isWanted(a))),
    24,
  );
  return (
    <>
      <td class="address">
        <code>{address.address}</code>
        <small>{[address.device, address.networks.join(", ")].join(" · ")}</small>
      </td>
      <td>
        <div class="port-list">
          {ports.length === 0 && <span class="faint">all free</span>}
          {ports.map((use, index) => (
            <Port key={index} use={use} />
          ))}
          {more}
        </div>
      </td>
    </>
  );
}

function Port({ use }: { use: PortUse }) {
  const { allocation } = use;
  return (
    <div class={`port is-${use.kind} ${isWanted(use) ? "is-wanted" : ""}`}>
      <b>{use.port}</b>
      <small>{[use.kind, use.label].filter(Boolean).join(" · ")}</small>
      <span class="holder">
        {allocation ? (
          <button type="button" class="link" onClick={() => (inspected.value = { allocation })}>
            {use.holder}
          </button>
        ) : (
          <Source place={use.place}>{use.holder}</Source>
        )}
      </span>
      {use.wanted_by.map((group) => (
        <button key={group} type="button" class="link collision" onClick={() => explain(group)}>
          <Icon name="error" /> collision: {group} wants it
        </button>
      ))}
    </div>
  );
}
