import { type Project, useApi } from "../api";
import { Field } from "../filters";
import { number } from "../format";
import { Rankings } from "../history/figures";
import { ProjectWeeks } from "../history/periods";
import { ProjectQuarantines } from "../history/quarantine";
import { Await, Empty, Table, Title } from "../parts";
import { link } from "../route";

export const ProjectsPage = () => (
  <>
    <Title text="Projects" />
    <Await of={useApi<Project[]>("projects")}>
      {(projects) =>
        projects.length === 0 ? (
          <Empty title="No projects yet">Each run belongs to the project of its repository.</Empty>
        ) : (
          <Table headings={["Project", "#Runs", "#Latest"]}>
            {projects.map(({ name, runs, latest_run }) => (
              <tr>
                <td class="name">
                  <a href={link("projects", { project: name })}>{name}</a>
                </td>
                <td class="number">{number(runs)}</td>
                <td class="number">
                  <a href={link(`runs/${latest_run}`)}>Run {latest_run}</a>
                </td>
              </tr>
            ))}
          </Table>
        )
      }
    </Await>
  </>
);

export function ProjectPage({ params }: { params: Record<string, string> }) {
  const { project, branch } = params;
  return (
    <>
      <Title text={project}>
        <a class="actions" href={link("runs", { project, branch })}>
          Its runs
        </a>
      </Title>
      <section aria-label="The last 12 weeks">
        <h2>The last 12 weeks</h2>
        <div class="filters">
          <Field label="Branch" name="branch" params={params} />
        </div>
        <ProjectWeeks filters={{ project, branch }} />
      </section>
      <ProjectQuarantines project={project} />
      <Rankings project={project} limit={10} />
    </>
  );
}
