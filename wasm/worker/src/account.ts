// One account's Durable Object: its database, its long polls and its background work.

import { DurableObject } from "cloudflare:workers";
import { SMALL_BODY_BYTES } from "./bodies";
import { FAILED, type Reply, refusal, replyOf } from "./calls";
import { Chores } from "./chores";
import { Database } from "./database";
import { useEnvironment } from "./module";
import { prepareRestore } from "./restore";
import { environmentOf, type Variables } from "./settings";
import type { Value } from "./values";
import { Waiters } from "./waiters";

/** A larger long poll is answered without waiting, since its request would stay in memory meanwhile. */
const MAX_WAITING_CALL_BYTES = 4 * SMALL_BODY_BYTES;

type Routed = [elsewhere: string | null, queue: string | null, limit: number, due: number, ...reply: Value[]];

/**
 * During a deploy, a Worker and an object of different releases call each other
 * for some minutes. So a method may gain optional arguments, but must keep its old ones.
 *
 * Cloudflare also lets a busy object keep its old secrets for that long. So each
 * request brings the Worker's environment, and a revoked key stops working at once.
 */
export class Account extends DurableObject<Variables> {
  readonly #waiters = new Waiters();
  readonly #database = new Database(this.ctx.storage, this.#waiters);
  readonly #chores = new Chores(this.ctx, this.#database);

  constructor(ctx: DurableObjectState, env: Variables) {
    super(ctx, env);
    useEnvironment(environmentOf(env));
  }

  /**
   * Answers an encoded "serve" call, and repeats it for as long as it is an empty
   * long poll. If the request is for another account, it returns that account's name.
   */
  async serve(call: Uint8Array, environment?: string, id?: number): Promise<Reply | string> {
    if (environment !== undefined) useEnvironment(environment);
    try {
      for (const started = Date.now(); ; ) {
        const answer = this.#database.call(["route", this.#chores.databaseState()], call);
        this.#chores.afterRequest(answer.announcements);
        const [elsewhere, queue, limit, due, ...reply] = answer.values as Routed;
        // A Worker that sends no environment is too old to understand a name, and would reply 200.
        if (elsewhere !== null) return environment === undefined ? refusal(call, "busy") : elsewhere;
        const left = queue === null || call.length > MAX_WAITING_CALL_BYTES ? 0 : started + limit - Date.now();
        if (queue === null || left <= 0) return replyOf(reply);
        if ((await this.#waiters.wait(queue, Math.min(left, due), id)) === "hung-up") return replyOf(reply);
      }
    } catch (error) {
      console.error(`request failed: ${error}`);
      return refusal(call, FAILED);
    }
  }

  /** Ends the long poll of a client that has gone, so that it takes no message. */
  hangUp(id: number): void {
    this.#waiters.hangUp(id);
  }

  refuse(call: Uint8Array, reason: string): Reply {
    return refusal(call, reason);
  }

  restore(call: Uint8Array, environment: string): Promise<Reply> {
    useEnvironment(environment);
    return prepareRestore(this.ctx.storage, call);
  }

  restart(): void {
    this.ctx.abort("restarting to restore the database");
  }

  override alarm(): Promise<void> {
    return this.#chores.onAlarm();
  }
}
