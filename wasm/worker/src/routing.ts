// Guesses which account a request is for. Only the Go module knows the dialects,
// but starting it takes more CPU than the free plan gives a Worker. So the module
// checks the guess inside the object, and a wrong guess costs one more hop.

/** The first of names that the request's credentials or URL hold as a word, or else the first name. */
export function guessAccount(request: Request, names: [string, ...string[]]): string {
  if (names.length === 1) return names[0];
  const words = `${credentialsOf(request)} ${request.url}`.split(/\W+/);
  return words.find((word) => names.includes(word)) ?? names[0];
}

function credentialsOf(request: Request): string {
  const authorization = request.headers.get("Authorization") ?? "";
  try {
    return /^basic /i.test(authorization) ? atob(authorization.slice("basic ".length)) : authorization;
  } catch {
    return ""; // The module tells the client that its credentials are malformed.
  }
}
