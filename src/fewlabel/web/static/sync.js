// The one conversation with the server: send the journal, and take the project's state back.

const ANSWERS_PER_REQUEST = 20;
const PATIENCE_MS = 20000;
const RETRY_MS = 1000;
const NO_ANSWER = "The server does not answer. Is fewlabel label still running?";

/** Ask the server, with the token that the page was opened with. Errors are fit to show. */
export async function request(path, options) {
  const response = await fetch(path + location.search, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(NO_ANSWER);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export class Sync {
  trouble = null; // why the last exchange failed
  #desk;
  #onChange;
  #interrupt = () => {};
  #heard = null; // the view and version of the last reply
  #whenSaved = [];

  constructor(desk, onChange) {
    this.#desk = desk;
    this.#onChange = onChange;
  }

  async run() {
    for (;;) {
      try {
        await this.#exchange();
        this.trouble = null;
      } catch (error) {
        if (error.name === "AbortError") continue;
        this.trouble = error.message;
        this.#heard = null;
      }
      this.#onChange();
      if (this.trouble) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      else if (!this.#desk.journal.answers.length) this.#whenSaved.splice(0).forEach((go) => go());
    }
  }

  /** Stop waiting for news, because there is something to send. */
  hurry() {
    this.#interrupt();
  }

  /** Wait until the project holds every answer so far. */
  async saved() {
    if (this.#desk.journal.answers.length) await new Promise((go) => this.#whenSaved.push(go));
  }

  async #exchange() {
    const desk = this.#desk;
    const { tab, view, heldRows: held } = desk;
    const answers = desk.journal.answers.slice(0, ANSWERS_PER_REQUEST);
    const isIdle = !answers.length && this.#heard?.view === view;
    const waiting = new AbortController();
    this.#interrupt = isIdle ? () => waiting.abort() : () => {};
    const response = await request("sync", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ tab, view, held, answers, seen: isIdle ? this.#heard.version : null }),
      signal: AbortSignal.any([waiting.signal, AbortSignal.timeout(PATIENCE_MS)]),
    });
    const state = await response.json();
    if (state) desk.update(state);
    desk.journal.remove(answers);
    this.#heard = { view, version: desk.state.version };
  }
}
