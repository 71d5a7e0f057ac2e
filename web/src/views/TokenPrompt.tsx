import { type SyntheticEvent, useState } from "react";
import { token } from "../api/client";
import icon from "../icon.svg";
import { isArchivePage, ownRun } from "../lib/site";

const OF_ARCHIVE = isArchivePage || ownRun !== undefined;
const OWNER = OF_ARCHIVE ? "server" : "cluster";

export function TokenPrompt() {
  const [typed, setTyped] = useState("");
  const [isBlank, setBlank] = useState(false);
  const submit = (event: SyntheticEvent) => {
    event.preventDefault();
    setBlank(!typed.trim());
    if (typed.trim()) token.set(typed.trim());
  };
  return (
    <form className="alone panel" onSubmit={submit}>
      <span className="brand">
        <img src={icon} alt="" /> rayscope
      </span>
      <h1>This {OWNER} needs its token</h1>
      <p>
        <code>ray get-auth-token</code> prints it{" "}
        {OF_ARCHIVE ? "where the server runs" : "on the head node"}. This browser keeps it until you
        choose “Forget token”.
      </p>
      {(isBlank || token.get()) && (
        <p className="failure" role="alert">
          {isBlank ? "Paste the token first." : `That token is not this ${OWNER}’s.`}
        </p>
      )}
      <div className="toolbar">
        <input
          className="grow"
          type="password"
          aria-label="Token"
          placeholder="Token"
          pattern="\s*[ -~]*\s*"
          title="A token is one line of ASCII text."
          autoComplete="off"
          autoFocus
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <button className="primary">Open</button>
      </div>
    </form>
  );
}
