package browser

import (
	"fmt"
	"strings"
)

// written returns the texts that are drawn on a canvas when it is next painted, which a change of theme brings about.
func (b browser) written(canvas string) []string {
	b.Helper()
	return valueOf[[]string](b, `{
		const [texts, pen] = [new Set(), document.querySelector(`+quoted(canvas)+`).getContext('2d')];
		pen.fillText = (text, ...place) => { texts.add(text); CanvasRenderingContext2D.prototype.fillText.call(pen, text, ...place); };
		for (let i = 0; i < 2; i++) document.querySelector('#theme').click();
		for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
		delete pen.fillText;
		return [...texts];
	}`)
}

// inView waits until all the cells of the tables in an element can be seen without scrolling sideways.
func (b browser) inView(selector string) {
	b.Helper()
	b.until(`((box) => box.querySelector('td') && [box, ...box.querySelectorAll('.scroll')].every((e) => e.scrollWidth <= e.clientWidth))(
		document.querySelector(` + quoted(selector) + `))`)
}

// leftToRight is a condition: in an element, some texts are drawn in that order on one line.
func leftToRight(selector string, texts ...string) string {
	return fmt.Sprintf(`((element) => {
		const lefts = %s.split(' ').map((text) => {
			const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
			while (walker.nextNode() && !walker.currentNode.data.includes(text));
			const [range, at] = [new Range(), walker.currentNode.data?.indexOf(text)];
			if (!(at >= 0)) return NaN;
			range.setStart(walker.currentNode, at);
			range.setEnd(walker.currentNode, at + text.length);
			return range.getBoundingClientRect().left;
		});
		return lefts.every((left, i) => i === 0 || left > lefts[i - 1]);
	})(document.querySelector(%s) ?? new Text())`, quoted(strings.Join(texts, " ")), quoted(selector))
}

// pixels is a script that finds where a canvas has one of the style sheet's colours, as [x, y] in the window.
func pixels(selector, colour string) string {
	return fmt.Sprintf(`((canvas) => {
		const want = parseInt(getComputedStyle(canvas).getPropertyValue('--%s').slice(1), 16);
		const [box, found] = [canvas.getBoundingClientRect(), []];
		const data = canvas.width ? new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true}) : null;
		data?.drawImage(canvas, 0, 0);
		const rgba = data?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
		for (let i = 0; i < rgba.length; i += 4) {
			if ((rgba[i] << 16 | rgba[i + 1] << 8 | rgba[i + 2]) !== want) continue;
			found.push([box.x + i / 4 %% canvas.width, box.y + Math.floor(i / 4 / canvas.width)]);
		}
		return found;
	})(document.querySelector(%s))`, colour, quoted(selector))
}
