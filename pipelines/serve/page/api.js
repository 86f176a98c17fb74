// Calls to the server. The token leaves the address bar, so that it is not copied with a link.

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(history.state, "", location.pathname + location.hash);
}
const token = () => localStorage.getItem("token") ?? "";

export async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${token()}`, ...options.headers };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached. Start it again: all earlier decisions are saved.");
  });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({ detail: "The server failed. Its terminal says why." }));
  throw new Error(fault.detail);
}

export const get = async (path, query = {}) => (await request(`${path}?${new URLSearchParams(query)}`)).json();

export async function post(path, body = null) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, options)).json();
}

export const mediaAddress = (item, large = false) =>
  `api/media?${new URLSearchParams({ item, large, token: token() })}`;
