import { ApiError } from "../api";
import { Title, Trouble, useAction } from "../parts";

/** The cookie that comes back is out of every script's reach, this page's too. */
async function signIn(token: string): Promise<void> {
  const secret = token
    .trim()
    .replace(/^muster:/, "")
    .split("@")[0];
  if (!/^[0-9a-f]+$/.test(secret)) throw new ApiError("that is not a Muster token", "paste the whole line");
  const response = await fetch("/session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
  const reply = await response.json();
  if (!response.ok) throw new ApiError(reply.error, reply.hint, response.status);
}

export const signOut = () => fetch("/session", { method: "DELETE" });

export function SignInPage({ done }: { done: () => void }) {
  const { error, act } = useAction(done);
  return (
    <section class="card narrow">
      <Title text="Sign in" />
      <form onSubmit={(event) => act(() => signIn(String(new FormData(event.currentTarget).get("token"))))(event)}>
        <label class="wide">
          A viewer, user or admin token
          <input name="token" type="password" required autocomplete="off" />
        </label>
        <div class="wide">
          <Trouble error={error} />
          <button class="primary">Sign in</button>
        </div>
      </form>
      <p class="dim">
        Or run <code>muster ui</code>, which opens this page signed in.
      </p>
    </section>
  );
}
