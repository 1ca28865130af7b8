/// The board's only page. It is a constant so that a compiled server needs no
/// other file.
const String page = r'''
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Task board</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 16px/1.4 system-ui, sans-serif }
  body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
  form, li, label { display: flex; gap: .5rem; align-items: baseline }
  input, button { font: inherit; padding: .3rem .7rem }
  form input, label { flex: 1; min-width: 0; overflow-wrap: anywhere }
  main { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)) }
  ul { padding: 0 }
  li { margin-bottom: .5rem; padding: .5rem; border-radius: .4rem; background: #8882 }
  li button { border: 0; background: none; cursor: pointer }
  #done bdi { text-decoration: line-through; opacity: .7 }
  #problem { min-height: 1.4em; color: #d33 }
</style>
<h1>Task board</h1>
<p>Open this page in a second tab. One live query keeps both up to date.</p>
<form>
  <input name="task" aria-label="New task" placeholder="New task" maxlength="500"
    autocomplete="off" required autofocus>
  <button>Add</button>
</form>
<p id="problem" role="alert"></p>
<main>
  <section><h2>To do</h2><ul id="open"></ul></section>
  <section><h2>Done</h2><ul id="done"></ul></section>
</main>
<template>
  <li><label><input type="checkbox"><bdi></bdi></label><button aria-label="Delete">✕</button></li>
</template>
<script type="module">
  const find = (selector) => document.querySelector(selector);
  const report = (problem) => (find('#problem').textContent = problem);

  async function send(method, path, body) {
    try {
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
      report(await response.text());
      return response.ok;
    } catch {
      report('The server cannot be reached.');
      return false;
    }
  }

  function card({ id, title, done }) {
    const item = find('template').content.firstElementChild.cloneNode(true);
    const [box, remove] = item.querySelectorAll('input, button');
    // As text, never as HTML.
    item.querySelector('bdi').textContent = title;
    box.id = `task-${id}`;
    box.checked = done;
    box.onchange = async () => {
      if (!(await send('PATCH', `/tasks/${id}`, { done: box.checked }))) box.checked = done;
    };
    remove.onclick = () => send('DELETE', `/tasks/${id}`);
    return item;
  }

  find('form').onsubmit = async (event) => {
    event.preventDefault();
    const field = event.target.task;
    const title = field.value;
    if ((await send('POST', '/tasks', { title })) && field.value === title) field.value = '';
  };

  const events = new EventSource('/events');
  events.onopen = () => report('');
  events.onerror = () => report('The connection is lost. Trying again…');
  events.onmessage = ({ data }) => {
    const tasks = JSON.parse(data);
    const focused = document.activeElement.id;
    find('#open').replaceChildren(...tasks.filter((task) => !task.done).map(card));
    find('#done').replaceChildren(...tasks.filter((task) => task.done).map(card));
    document.getElementById(focused)?.focus();
  };
</script>
</html>
''';
