import { type SyntheticEvent, useState } from "react";
import { token, tokenIsRefused } from "../api/client";
import { queryClient } from "../api/useAnswer";
import icon from "../icon.svg";

export function TokenPrompt() {
  const [typed, setTyped] = useState("");
  const submit = (event: SyntheticEvent) => {
    event.preventDefault();
    queryClient.clear();
    token.set(typed.trim());
    tokenIsRefused.set(false);
  };
  return (
    <form className="alone panel" onSubmit={submit}>
      <span className="brand">
        <img src={icon} alt="" /> rayscope
      </span>
      <h1>This cluster needs its token</h1>
      <p>
        <code>ray get-auth-token</code> prints it on the head node. This browser keeps it until you
        choose “Forget token”.
      </p>
      {token.get() && (
        <p className="failure" role="alert">
          That token is not this cluster’s.
        </p>
      )}
      <div className="toolbar">
        <input
          className="grow"
          type="password"
          aria-label="Token"
          placeholder="Token"
          pattern="[ -~]+"
          title="A token is one line of ASCII text."
          autoComplete="off"
          autoFocus
          required
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <button className="primary">Open</button>
      </div>
    </form>
  );
}
