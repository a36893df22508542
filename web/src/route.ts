// The whole state of a page is in its address, so that any view can be shared.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { query } from "./api";

export interface Route {
  path: string[];
  params: Record<string, string>;
}

function current(): Route {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.split("/").filter(Boolean), params: Object.fromEntries(new URLSearchParams(search)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  useLayoutEffect(() => void scrollTo(0, 0), [route.path.join("/")]);
  return route;
}

export function link(path: string, params: Record<string, string | number | undefined> = {}): string {
  const search = query(params);
  return `#/${path}${search && "?"}${search}`;
}

/** This page with some parameters changed. */
export function linkWith(changes: Record<string, string | number | undefined>): string {
  const { path, params } = current();
  return link(path.join("/"), { ...params, ...changes });
}

/** Changes parameters without a new entry in the browser's history. */
export const amend = (changes: Record<string, string | undefined>) => location.replace(linkWith(changes));
