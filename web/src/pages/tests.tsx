import { type Project, query, useApi } from "../api";
import { Choice, Search, useTyping } from "../filters";
import { type Figures, FigureTable, Rankings } from "../history/figures";
import { Await, Empty, Title } from "../parts";

const mostMatches = 30;

function Matches({ project, text }: { project?: string; text: string }) {
  const path = `tests?${query({ project, q: text, limit: mostMatches })}`;
  return (
    <Await of={useApi<{ complete: boolean; tests: Figures[] }>(path, 1, ({ complete }) => !complete)}>
      {({ tests }) =>
        tests.length === 0 ? (
          <Empty title="No test matches">Search by words of a test's name or source.</Empty>
        ) : (
          <>
            <FigureTable tests={tests} shown={["Project", "#Failed in", "#Mean", "#Longest"]} />
            {tests.length === mostMatches && <p class="dim">These are the first by name. Add a word to see others.</p>}
          </>
        )
      }
    </Await>
  );
}

export function TestsPage({ params }: { params: Record<string, string> }) {
  const search = useTyping(params, "q");
  const isSearching = search.value.trim() !== "";
  return (
    <Await of={useApi<Project[]>("projects")}>
      {(projects) => {
        const names = projects.map(({ name }) => name);
        return (
          <>
            <Title text="Tests" />
            <div class="filters">
              <Choice
                label="Project"
                name="project"
                params={params}
                options={names}
                ifNone={isSearching ? "All" : undefined}
              />
              <Search of={search} />
            </div>
            {isSearching && <Matches project={params.project} text={search.value} />}
            {!isSearching && names.length > 0 && <Rankings project={params.project ?? names[0]} limit={20} />}
            {!isSearching && names.length === 0 && <Empty title="No test has run yet" />}
          </>
        );
      }}
    </Await>
  );
}
