package inbox

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/offering/shelf"
	"drawbridge/internal/hub/web"
)

// Serve implements [offering.Offering].
func (o *Offering) Serve(w http.ResponseWriter, r *http.Request, res offering.Resource, path string) error {
	return web.Routes{
		"GET /":                   o.describe,
		"POST /send":              o.serveSend,
		"GET /messages":           o.list,
		"GET /messages/ID":        func(c *web.Call) (any, error) { return o.open(c) },
		"POST /messages/ID/reply": o.reply,
		"DELETE /messages/ID":     o.delete,
	}.Serve(w, r, res, path)
}

func (o *Offering) describe(c *web.Call) (any, error) {
	return map[string]string{
		"address": o.addressOf(c.Resource), "webhook_url": offering.ConfigOf[config](c.Resource).Webhook,
		"webhook_secret": webhookSecret(c.Resource),
	}, nil
}

func (o *Offering) list(c *web.Call) (any, error) {
	limit, err := c.Limit(MaxPage)
	if err != nil {
		return nil, err
	}
	messages, err := shelf.List[summary](o.Of(c.Context(), c.Resource),
		shelf.Range{Prefix: summaryPrefix, Backward: true, Past: c.Query("before"), Limit: limit})
	return map[string][]summary{"messages": messages}, err
}

func (o *Offering) open(c *web.Call) (l letter, err error) {
	from := o.Of(c.Context(), c.Resource)
	raw, err := from.Get(rawPrefix + c.ID)
	if err == nil {
		l = parse(raw)
		err = from.Load(summaryPrefix+c.ID, &l.summary)
	}
	if errors.Is(err, shelf.ErrMissing) {
		err = offering.NotFound("this inbox has no message %.64q; GET /messages lists them", c.ID)
	}
	return l, err
}

func (o *Offering) delete(c *web.Call) (any, error) {
	return web.Success, o.Change(c.Context(), c.Resource, func(w *shelf.Writer) error {
		return w.Delete(summaryPrefix+c.ID, rawPrefix+c.ID, outboxPrefix+c.ID)
	})
}

func (o *Offering) serveSend(c *web.Call) (any, error) {
	var d draft
	if err := web.ReadJSON(c.W, c.R, MaxMessage, &d); err != nil {
		return nil, err
	}
	return o.send(c.Context(), c.Resource, d)
}

func (o *Offering) reply(c *web.Call) (any, error) {
	var d draft
	if err := web.ReadJSON(c.W, c.R, MaxMessage, &d); err != nil {
		return nil, err
	}
	original, err := o.open(c)
	if err != nil {
		return nil, err
	}
	d.To = recipients{cmp.Or(original.replyTo, original.From)}
	d.Subject = cmp.Or(d.Subject, "Re: "+strings.TrimPrefix(original.Subject, "Re: "))
	d.inReplyTo = original.messageID
	return o.send(c.Context(), c.Resource, d)
}
