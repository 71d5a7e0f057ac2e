import { useEffect, useId } from "react";
import { useLoaded } from "../api/useAnswer";
import { Answered, Empty, Note, Sentence, Skeleton } from "../components/Answered";
import { Panel } from "../components/Panel";
import { useCluster } from "../lib/cluster";
import { goInPlace, useRoute } from "../lib/route";
import { find, type Found } from "./find/search";

function onlyLink({ matches, areGuesses, problems }: Found): string | undefined {
  const isClear = matches.length === 1 && !areGuesses && problems.length === 0;
  return isClear ? matches[0]?.link : undefined;
}

function Choices({ typed, found }: { typed: string; found: Found }) {
  const { matches, areGuesses, problems } = found;
  return (
    <>
      {problems.length > 0 && (
        <Note mark="Partial">
          Not everything could be searched. <Sentence text={problems[0] ?? ""} />
        </Note>
      )}
      {matches.length === 0 ? (
        <Empty>Nothing was found with the id or the name “{typed}”.</Empty>
      ) : (
        <p>{areGuesses ? "No name is just that. These have it in theirs:" : "It could mean:"}</p>
      )}
      <ul className="details">
        {matches.map(({ label, link }) => (
          <li key={link}>
            <a href={link}>{label}</a>
          </li>
        ))}
      </ul>
    </>
  );
}

/** Redirects to whatever has the id or name, or offers a choice. */
export function Find() {
  const { resources } = useCluster();
  const typed = useRoute().get("id").trim();
  // The key is unique to this visit, because a cached answer may name an actor that was replaced.
  const key = `find ${useId()} ${typed}`;
  const options = { refresh: "once", enabled: typed !== "" } as const;
  const request = useLoaded(key, (signal) => find(resources, typed, signal), options);
  const link = request.answer && onlyLink(request.answer);
  useEffect(() => {
    if (link) goInPlace(link);
  }, [link]);
  if (!typed) return <Empty>Type an id or a name into the box above.</Empty>;
  return (
    <Panel title={`Looking for ${typed}`}>
      <Answered request={request}>
        {(found) => (link ? <Skeleton /> : <Choices {...{ typed, found }} />)}
      </Answered>
    </Panel>
  );
}
