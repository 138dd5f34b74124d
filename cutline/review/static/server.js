// Asking the server, and telling apart the ways in which that fails.

const TIMEOUT = 15_000; // ms

export class SignedOut extends Error {}

export async function request(address, options = {}) {
  const response = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT), ...options });
  // A sign-in proxy refuses, or redirects to its own page.
  if ([401, 403].includes(response.status) || response.type === "opaqueredirect") throw new SignedOut();
  if (response.status >= 500) throw new Error(response.statusText);
  return response;
}

export function post(action) {
  const headers = { "Content-Type": "application/json" };
  return request("/decisions", { method: "POST", headers, body: JSON.stringify(action) });
}
