// A server of an archive has the views across runs at its root, and each run's below runs/RUN/.
// It marks the page to say which this is.

const page = document.documentElement.dataset.page;
const folder = new URL(".", location.href);

export const isArchivePage = page === "archive";

/** The run that this page shows, if it is one of an archive. */
export const ownRun =
  page === "run" ? decodeURIComponent(folder.pathname.split("/").at(-2) ?? "") : undefined;

/** The path of the server's root, with any prefix that a proxy adds. */
export const rootPath = (ownRun ? new URL("../..", folder) : folder).pathname;

/** Makes a link to a view across runs work from a run's page too. */
export function inArchive(link = "#/"): string {
  return ownRun ? `../../${link}` : link;
}

/** Leads from a view across runs to a view of one run. Without a run, it leaves the link as it is. */
export function inRun(run: string | undefined, link = ""): string {
  return run ? inArchive(`runs/${encodeURIComponent(run)}/${link}`) : link;
}
