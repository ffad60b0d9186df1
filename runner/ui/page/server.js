// call makes one of the calls that package ui passes to the daemon.
export async function call(name, request) {
  const response = await fetch(`call/${name}`, { method: "POST", body: JSON.stringify(request) })
    .catch(() => { throw new Error("accrun ui does not answer. Start it again, and open the address that it prints."); });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));
