"use strict";

// Users' text enters the page only as text nodes.
function element(tag, content = [], onClick = null) {
  const made = document.createElement(tag);
  made.append(...[content].flat().filter(part => part || part === 0));
  if (onClick) made.addEventListener("click", onClick);
  return made;
}

// The part of the graph that is shown. It is moved by dragging, by the wheel and by keys.
function makeCamera(svg) {
  const box = svg.viewBox.baseVal, whole = { x: box.x, y: box.y, width: box.width, height: box.height };
  const scale = () => Math.max(box.width / svg.clientWidth, box.height / svg.clientHeight);

  function show({ x, y, width, height }) {
    const [w, h] = [Math.max(width, svg.clientWidth / 1.8), Math.max(height, svg.clientHeight / 1.8)];
    Object.assign(box, { x: x - (w - width) / 2, y: y - (h - height) / 2, width: w, height: h });
  }
  function zoom(factor, x = box.x + box.width / 2, y = box.y + box.height / 2) {
    if (!factor) return show(whole);
    if (factor < 1 ? scale() < 0.25 : box.width > 3 * Math.max(whole.width, whole.height, 600)) return;
    Object.assign(box, { x: x - (x - box.x) * factor, y: y - (y - box.y) * factor, width: box.width * factor, height: box.height * factor });
  }
  function move(right, down) {
    [box.x, box.y] = [box.x + right * scale(), box.y + down * scale()];
  }

  const camera = { show, zoom, dragged: 0 };
  svg.addEventListener("pointerdown", () => { camera.dragged = 0; });
  svg.addEventListener("pointermove", event => {
    if (!event.buttons) return;
    camera.dragged += Math.hypot(event.movementX, event.movementY);
    move(-event.movementX, -event.movementY);
  });
  svg.addEventListener("wheel", event => {
    if (document.activeElement !== svg && !event.ctrlKey) return;  // the page is being scrolled
    event.preventDefault();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    zoom(event.deltaY > 0 ? 1.15 : 0.87, at.x, at.y);
  }, { passive: false });
  const keys = {
    ArrowLeft: () => move(-80, 0), ArrowRight: () => move(80, 0), ArrowUp: () => move(0, -80), ArrowDown: () => move(0, 80),
    "+": () => zoom(0.7), "=": () => zoom(0.7), "-": () => zoom(1.4), 0: () => zoom(0),
  };
  svg.addEventListener("keydown", event => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  show(whole);
  return camera;
}

// `actions` maps a button's label to what it does with an arrow.
function mountView(root, actions = {}) {
  const result = JSON.parse(root.querySelector("script[type='application/json']").textContent);
  const svg = root.querySelector(".graph"), overlay = svg.querySelector(".overlay"), inspector = root.querySelector(".inspector");
  const pick = Object.fromEntries([...root.querySelectorAll("[data-pick]")].map(control => [control.dataset.pick, control]));
  const camera = makeCamera(svg);
  const keyOf = arrow => JSON.stringify([arrow.from, arrow.to]), toArrow = ([from, to]) => ({ from, to });
  const nodes = new Map(result.variables.map((name, n) => [name, svg.querySelector(`[data-node="${n}"]`)]));
  const lines = [...svg.querySelectorAll("[data-edge]")];
  const edges = new Map(result.edges.map(edge => [keyOf(edge), edge])), drawn = new Map(result.arrows.map(a => [keyOf(a), a]));
  const lost = result.arrows.filter(arrow => arrow.fate !== "kept");
  const label = name => Object.hasOwn(result.labels, name) ? result.labels[name] : name;
  const title = arrow => `${label(arrow.from)} → ${label(arrow.to)}`;

  function boxOf(name) {
    const node = nodes.get(name), { e: x, f: y } = node.transform.baseVal[0].matrix, rect = node.firstElementChild;
    return { x, y, width: rect.width.baseVal.value, height: rect.height.baseVal.value };
  }

  // An arc for what the layout has no edge for, from rim to rim.
  function drawArc(arrow, kind, onClick) {
    const [a, b] = [boxOf(arrow.from), boxOf(arrow.to)];
    const bend = { x: (a.x + b.x) / 2 + (b.y - a.y) * 0.2, y: (a.y + b.y) / 2 - (b.x - a.x) * 0.2 };
    const rim = box => {
      const [dx, dy] = [bend.x - box.x, bend.y - box.y];
      const part = Math.min((box.width / 2 + 2) / Math.abs(dx), (box.height / 2 + 2) / Math.abs(dy));
      return `${box.x + dx * part},${box.y + dy * part}`;
    };
    const group = overlay.appendChild(document.createElementNS(svg.namespaceURI, "g"));
    group.setAttribute("class", `edge ${kind}`);
    for (const part of ["reach", "line"]) {
      const path = group.appendChild(document.createElementNS(svg.namespaceURI, "path"));
      path.setAttribute("class", part);
      path.setAttribute("d", `M${rim(a)} Q${bend.x},${bend.y} ${rim(b)}`);
    }
    group.activate = onClick;
  }

  // Dims all but `scope`, and among its edges all but those that `isShown`.
  function paint({ scope = result.variables, isShown = () => true, chosen = [], added = [], arcs = [] }) {
    const inside = new Set(scope), isInside = arrow => inside.has(arrow.from) && inside.has(arrow.to);
    const [chosenKeys, addedKeys] = [chosen.filter(c => c.from !== undefined), added].map(list => new Set(list.map(keyOf)));
    for (const [name, node] of nodes) {
      node.classList.toggle("dim", !inside.has(name));
      node.classList.toggle("chosen", chosen.includes(name));
    }
    result.edges.forEach((edge, n) => {
      lines[n].classList.toggle("dim", !isShown(edge) || !isInside(edge));
      lines[n].classList.toggle("chosen", chosenKeys.has(keyOf(edge)));
      lines[n].classList.toggle("new", addedKeys.has(keyOf(edge)));
    });
    overlay.replaceChildren();
    for (const pair of result.confounded.map(each => toArrow(each.between))) {
      if (isInside(pair) && isShown(pair)) drawArc(pair, "hidden", () => showVariable(pair.from));
    }
    const overruled = pick.lost.checked ? lost.filter(a => a.fate !== "absorbed" && isInside(a) && isShown(a)) : [];
    for (const arrow of [...arcs, ...overruled]) drawArc(arrow, "lost", () => showArrow(arrow));
  }

  function frame(names) {
    const boxes = names.map(boxOf), [xs, ys] = [boxes.map(box => box.x), boxes.map(box => box.y)];
    const [x, y] = [Math.min(...xs) - 90, Math.min(...ys) - 50];
    camera.show({ x, y, width: Math.max(...xs) + 90 - x, height: Math.max(...ys) + 50 - y });
  }

  let repaint = () => {};
  function present(painting, heading, parts, { variable = "", rival = "" } = {}) {
    const hadFocus = inspector.contains(document.activeElement);
    (repaint = () => paint(painting))();
    [pick.variable.value, pick.rival.value] = [variable, rival];
    const back = heading && element("button", "Back to the whole network", () => { showAll(); camera.zoom(0); });
    inspector.replaceChildren(element("h2", heading || "Where they disagree"), ...[...parts.flat(), back].filter(Boolean));
    inspector.scrollTop = 0;
    if (hadFocus) inspector.focus();
  }

  function section(heading, items, most = 100) {
    const more = items.length > most ? [`and ${items.length - most} more`] : [];
    const rows = [...items.slice(0, most), ...more].map(item => element("li", item));
    return items.length ? [element("h3", `${heading} (${items.length})`), element("ul", rows)] : [];
  }
  const arrowLinks = (arrows, note = () => "") => arrows.map(arrow => [
    element("button", title(arrow), () => { showArrow(arrow); frame([arrow.from, arrow.to]); }), ` ${note(arrow)}`,
  ]);
  const variableLink = name => element("button", label(name), () => showVariable(name, true));
  const tally = edge => `${edge.support.length} for` + (edge.against.length ? `, ${edge.against.length} against` : "");

  function showAll() {
    const contested = result.edges.filter(edge => edge.against.length).sort((a, b) => b.against.length - a.against.length);
    present({}, "", [
      element("p", "Choose an edge or a variable to see who stands behind it."),
      section("Kept, though opposed", arrowLinks(contested, tally)),
      section("Drawn, but not kept", arrowLinks(lost, arrow => arrow.fate)),
    ]);
  }

  function showArrow(arrow) {
    const edge = edges.get(keyOf(arrow)), drawing = drawn.get(keyOf(arrow)), path = drawing?.path ?? [];
    const facts = !edge ? [drawing ? `Not in the network: ${drawing.text}.` : "Not an edge of the network."] : [
      edge.compelled ? "Compelled: every equivalent DAG has this arrow." : "An equivalent DAG has it the other way round.",
      edge.required && "It is required.",
      edge.data ? `The data gives it a confidence of ${edge.data.confidence}: ${edge.data.nats} nats, on ${edge.data.rows} rows.`
        : edge.rise_without && `Without it the cost would change by ${edge.rise_without}.`,
    ];
    const against = edge?.against ?? [...drawing?.reversed_by ?? [], ...drawing?.left_out_by ?? []];
    const how = name => drawing?.reversed_by.includes(name) ? `${name}, who drew it the other way` : name;
    const painting = { scope: [arrow.from, arrow.to, ...path], chosen: [arrow], arcs: edge ? [] : [arrow] };
    present(painting, title(arrow), [
      facts.filter(Boolean).map(fact => element("p", fact)),
      section("For", edge?.support ?? drawing?.drawn_by ?? []),
      section("Against", against.map(how)),
      section("Its ends", [arrow.from, arrow.to].map(variableLink)),
      Object.entries(actions).map(([text, act]) => element("button", text, () => act([arrow.from, arrow.to]))),
    ]);
  }

  function showVariable(name, isFramed = false) {
    const touches = arrow => arrow.from === name || arrow.to === name;
    const hidden = result.confounded.filter(pair => pair.between.includes(name)).map(pair => pair.between.find(v => v !== name));
    const scope = [name, ...hidden, ...result.edges.filter(touches).flatMap(edge => [edge.from, edge.to])];
    present({ scope, isShown: touches, chosen: [name] }, label(name), [
      section("Parents", arrowLinks(result.edges.filter(edge => edge.to === name), tally)),
      section("Children", arrowLinks(result.edges.filter(edge => edge.from === name), tally)),
      section("Shares a hidden parent with", hidden.map(variableLink)),
      section("Drawn, but not kept", arrowLinks(lost.filter(touches), arrow => arrow.fate)),
      section("Known to", result.agents.filter(agent => agent.variables.includes(name)).map(agent => agent.name)),
    ], { variable: result.variables.indexOf(name) });
    if (isFramed) frame(scope);
  }

  function showRival(rival) {
    const [kind, place] = rival.split(" "), agent = kind === "agent" && result.agents[place];
    const changes = agent ? agent.differences : result.alternatives[place], scope = agent ? agent.variables : result.variables;
    const [added, dropped, turned] = [changes.added, changes.dropped, changes.reversed].map(list => list.map(toArrow));
    const back = turned.map(arrow => toArrow([arrow.to, arrow.from]));
    // An agent's differences lead to the common network, and an alternative's away from it.
    const [onlyCommon, onlyOwn, ownWay, commonWay] = agent ? [added, dropped, turned, back] : [dropped, added, back, turned];
    const who = agent ? agent.name : `Alternative ${Number(place) + 1}`;
    present({ scope, added: [...onlyCommon, ...commonWay], arcs: [...onlyOwn, ...ownWay] }, `${who}, beside the common network`, [
      element("p", "Edges on a broad band are in the common network alone. Dotted ones that end in a cross are in this one alone."),
      section(`Only in ${who}`, arrowLinks(onlyOwn)),
      section("The other way round", arrowLinks(ownWay)),
      section("Only in the common network", arrowLinks(onlyCommon)),
      section("Statements that are not kept", changes.unmet ?? []),
    ], { rival });
    if (scope.length) frame(scope);
  }

  svg.addEventListener("click", event => {
    const part = event.target.closest(".node, .edge");
    if (camera.dragged > 5) return;
    if (part?.activate) part.activate();
    else if (part?.dataset.edge) showArrow(result.edges[part.dataset.edge]);
    else if (part) showVariable(result.variables[part.dataset.node]);
    else showAll();
  });
  root.querySelector(".network").addEventListener("keydown", event => event.key === "Escape" && showAll());
  pick.variable.addEventListener("change", ({ target }) => target.value ? showVariable(result.variables[target.value], true) : showAll());
  pick.rival.addEventListener("change", ({ target }) => target.value ? showRival(target.value) : showAll());
  pick.lost.addEventListener("change", () => repaint());
  for (const button of root.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => camera.zoom(Number(button.dataset.zoom)));
  for (const button of root.querySelectorAll("[data-compare]")) {
    button.addEventListener("click", () => { showRival(button.dataset.compare); svg.scrollIntoView({ block: "center" }); inspector.focus({ preventScroll: true }); });
  }
  pick.lost.checked = result.edges.length < 40;
  showAll();
}
