import { ApiError, send } from "../api";
import { Title, Trouble, useAction } from "../parts";

/** The cookie that comes back is out of every script's reach, this page's too. */
async function signIn(token: string): Promise<void> {
  const secret = token
    .trim()
    .replace(/^muster:/, "")
    .split("@")[0];
  if (!/^[0-9a-f]+$/.test(secret)) throw new ApiError("that is not a Muster token", "paste the whole line");
  await send("/session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } }, "try again");
}

/** Only the controller can take the cookie away. */
export const signOut = () =>
  send("/session", { method: "DELETE" }, "").catch((error: ApiError) => {
    throw new ApiError(`you are still signed in, because ${error.message}`, "try again, or close the browser");
  });

export function SignInPage({ done, usedLink }: { done: () => void; usedLink: boolean }) {
  const { error, act } = useAction(done);
  return (
    <section class="card narrow">
      <Title text="Sign in" />
      {usedLink && (
        <p>
          That link has been used. Open the latest one that <code>muster ui</code> printed.
        </p>
      )}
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
