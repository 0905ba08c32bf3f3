package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"

	"github.com/google/uuid"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

type dialect string

const (
	azure dialect = "azure"
	mns   dialect = "mns"
	api   dialect = "json"
)

var dialects = []dialect{azure, mns, api}

// outcome is what a client can tell of a call.
type outcome struct {
	// unknown is a lost reply or a 5xx. Otherwise a call that has not won has changed nothing.
	unknown, won bool
	messages     []delivery
}

type delivery struct {
	id, body, receipt string
	receives          int
}

// client makes the four calls of a job's life in any dialect.
type client struct {
	ctx    context.Context
	target *harness.Target
	queue  string
}

func (c client) azure() harness.AzureQueue {
	return harness.AzureQueue{Azure: c.target.Azure(), Name: c.queue}
}

func (c client) mns() harness.MNSQueue { return harness.MNSQueue{MNS: c.target.MNS(), Name: c.queue} }

func (c client) api(action string, body any, headers ...string) *http.Request {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return c.target.APIRequest("POST", "/"+c.queue+"/"+action, string(text), headers...)
}

// send leaves the time to live to the queue if it is 0, as it must be in MNS.
func (c client) send(d dialect, body string, delay, ttl int64) outcome {
	switch query, draft := fmt.Sprintf("?visibilitytimeout=%d", delay), (apiv1.Draft{Body: &body, DelaySeconds: &delay}); d {
	case mns:
		return c.do(d, c.mns().Request("POST", c.mns().Messages(""), harness.MNSBody(body, harness.Element("DelaySeconds", fmt.Sprint(delay)))))
	case azure:
		if ttl > 0 {
			query += fmt.Sprintf("&messagettl=%d", ttl)
		}
		return c.do(d, c.azure().Request("POST", c.azure().Messages(query), harness.AzureBody(body)))
	default:
		if ttl > 0 {
			draft.TTLSeconds = &ttl
		}
		return c.do(d, c.api("messages", draft))
	}
}

// receive takes the queue's lease.
func (c client) receive(d dialect, count int64) outcome {
	switch d {
	case mns:
		return c.do(d, c.mns().Request("GET", c.mns().Messages(fmt.Sprintf("?numOfMessages=%d", count)), ""))
	case azure:
		return c.do(d, c.azure().Request("GET", c.azure().Messages(fmt.Sprintf("?numofmessages=%d", count)), ""))
	default:
		return c.do(d, c.api("receive", apiv1.Receive{Count: &count}))
	}
}

func (c client) extend(id string, e extension) outcome {
	xmlBody, ask := "", apiv1.Extend{Receipt: e.receipt, LeaseSeconds: &e.seconds}
	if e.body != "" {
		xmlBody, ask.Body = harness.AzureBody(e.body), &e.body
	}
	switch held := (harness.AzureMessage{ID: id, Receipt: e.receipt}); e.dialect {
	case mns:
		return c.do(mns, c.mns().ChangeRequest(e.receipt, int(e.seconds), "x-mns-user-request-id", e.requestID))
	case azure:
		return c.do(azure, c.azure().UpdateRequest(held, int(e.seconds), xmlBody, "x-ms-client-request-id", e.requestID))
	default:
		return c.do(api, c.api("extend", ask, "Idempotency-Key", e.requestID))
	}
}

func (c client) delete(d dialect, id, receipt string) outcome {
	switch d {
	case mns:
		return c.do(d, c.mns().Request("DELETE", c.mns().Messages("?ReceiptHandle="+receipt), ""))
	case azure:
		return c.do(d, c.azure().Request("DELETE", c.azure().Messages("/"+id+"?popreceipt="+receipt), ""))
	default:
		return c.do(d, c.api("delete", apiv1.Delete{Receipt: receipt}))
	}
}

// do gives a call that won at least one delivery, unless it is a receive that found nothing.
func (c client) do(d dialect, request *http.Request) outcome {
	reply, err := harness.Try(request.WithContext(c.ctx))
	switch {
	case err != nil || reply.Status >= 500:
		return outcome{unknown: true}
	case reply.Status >= 400:
		return outcome{}
	case reply.Body == "":
		return outcome{won: true, messages: []delivery{{receipt: reply.Header.Get("x-ms-popreceipt")}}}
	}
	var found []delivery
	if d == api {
		found, err = fromJSON(reply.Body)
	} else {
		found, err = fromXML(reply.Body)
	}
	if err != nil {
		panic(strconv.Quote(reply.Body) + ": " + err.Error())
	}
	return outcome{won: len(found) > 0, messages: found}
}

func fromJSON(text string) (found []delivery, err error) {
	var reply struct {
		apiv1.Message
		Messages []apiv1.Message
	}
	if err = json.Unmarshal([]byte(text), &reply); reply.Receipt != "" {
		reply.Messages = append(reply.Messages, reply.Message)
	}
	for _, m := range reply.Messages {
		found = append(found, delivery{sameID(m.ID), m.Body, m.Receipt, int(m.ReceiveCount)})
	}
	return found, err
}

func fromXML(text string) (found []delivery, err error) {
	var reply struct {
		harness.MNSMessage
		Message      []harness.MNSMessage
		QueueMessage []harness.AzureMessage
	}
	if err = xml.Unmarshal([]byte(text), &reply); cmp.Or(reply.ID, reply.Handle) != "" {
		reply.Message = append(reply.Message, reply.MNSMessage)
	}
	for _, m := range reply.Message {
		found = append(found, delivery{sameID(m.ID), m.Body, m.Handle, m.DequeueCount})
	}
	for _, m := range reply.QueueMessage {
		found = append(found, delivery{sameID(m.ID), m.Text, m.Receipt, m.DequeueCount})
	}
	return found, err
}

// sameID spells an id as Azure does, where MNS has upper case and no hyphens.
func sameID(id string) string {
	parsed, _ := uuid.Parse(id) // the reply to an extension has none
	return parsed.String()
}
