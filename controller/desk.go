package controller

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/controller/internal/access"
	"github.com/brinemesh/brine/controller/internal/site"
	"github.com/brinemesh/brine/internal/files/trees"
	"github.com/brinemesh/brine/internal/protocol/admin"
	"github.com/brinemesh/brine/internal/protocol/bus"
	"github.com/brinemesh/brine/internal/protocol/jobs"
)

// newDesk is the whole of what an admin, a user or a login can ask of a
// controller, but for the read-only endpoints in package api. Each row says what it takes.
func (c *controller) newDesk() *bus.Desk {
	d := desk{c, &bus.Desk{}}
	offer(d, jobs.OpNewID, access.Anyone, c.newID)
	offer(d, jobs.OpSubmit, access.Anyone, withoutReply(c.dispatch.SubmitFor))
	offer(d, jobs.OpResolve, access.Anyone, c.resolve)
	offer(d, jobs.OpActivity, access.Anyone, c.activity)
	offer(d, jobs.OpList, access.Anyone, c.listJobs)
	offer(d, jobs.OpLocate, access.Anyone, c.locate)
	offer(d, jobs.OpCancel, access.Anyone, c.intervention(c.dispatch.Cancel))
	offer(d, jobs.OpPause, access.Anyone, c.intervention(c.dispatch.Pause))
	offer(d, jobs.OpResume, access.Anyone, c.intervention(c.dispatch.Resume))
	offer(d, jobs.OpRead, access.Anyone, c.gate.Read)
	offer(d, jobs.OpReadBlob, access.Anyone, c.gate.ReadBlob)
	offer(d, jobs.OpExtent, access.Anyone, forAll(c.ledger.Extent))
	offer(d, jobs.OpBefore, access.Anyone, forAll(c.ledger.Before))
	offer(d, admin.OpListRunners, access.Anyone, forAll(c.listRunners))
	offer(d, admin.OpListKeys, access.Wheel("key.list_all"), forAll(c.listKeys))
	offer(d, admin.OpChangeKeys, access.Anyone, c.changeKeys)
	offer(d, admin.OpCreateToken, access.Admin, c.createToken)
	offer(d, admin.OpRevokeToken, access.Admin, withoutReply(c.revokeToken))
	offer(d, admin.OpForget, access.Admin, withoutReply(c.forgetOnRequest))
	offer(d, admin.OpAcceptLoss, access.Admin, c.acceptLoss)
	offer(d, opFetch(c.node.Name), access.Admin, forAll(c.fetchHere))
	offer(d, trees.OpOwn, access.Admin, forAll(c.content.Versions.OwnTrees))
	offer(d, trees.OpRecord, access.Admin, withoutReply(c.recordTrees))
	offer(d, admin.OpAddUser, access.Admin, c.addUser)
	offer(d, admin.OpListUsers, access.Admin, c.listUsers)
	offer(d, admin.OpRemoveUser, access.Admin, c.removeUser)
	offer(d, admin.OpConfirmUsers, access.Admin, withoutReply(c.confirmUsers))
	offer(d, admin.OpMesh, access.Anyone, c.describeMesh)
	offer(d, admin.OpLogin, access.Itself, forAll(c.gate.Login))
	offer(d, admin.OpSession, access.Anyone, showSession)
	offer(d, admin.OpLogout, access.Anyone, withoutReply(c.logout))
	offer(d, admin.OpHook, access.Acting, withoutReply(c.hook))
	offer(d, admin.OpStatus, access.Runner("manage.status"), c.statusOfMesh)
	offer(d, site.OpSurvey, access.Itself, forAll(c.fleet.Survey))
	offer(d, site.OpProfiles, access.Itself, forAll(c.fleet.Profiles))
	offer(d, site.OpResolve, access.Itself, forAll(c.fleet.ResolveForAbove))
	offer(d, site.OpRelay, access.Itself, withoutReply(c.relay))
	return d.Desk
}

type desk struct {
	c *controller
	*bus.Desk
}

type handler[Request, Reply any] = func(context.Context, *access.Principal, Request) (Reply, error)

// offer is the way in for every request.
func offer[Request, Reply any](d desk, op bus.ControlOp[Request, Reply], need access.Need, handle handler[Request, Reply]) {
	op.Handle(d.Desk, func(ctx context.Context, caller bus.Caller, request Request) (reply Reply, err error) {
		ctx, cancel := context.WithTimeout(ctx, bus.BlobTimeout)
		defer cancel()
		// A controller without a quorum can still say so to the admin, whom it need not look up.
		if err := d.c.inService(); err != nil && (bus.CodeOf(err) == bus.Unavailable || caller != "" || string(op) != string(admin.OpStatus)) {
			return reply, err
		}
		err = d.c.gate.Pass(ctx, caller, string(op), need, func(p *access.Principal) (err error) {
			reply, err = handle(ctx, p, request)
			return err
		})
		return reply, err
	})
}

func withoutReply[Request any](handle func(context.Context, *access.Principal, Request) error) handler[Request, struct{}] {
	return func(ctx context.Context, p *access.Principal, request Request) (struct{}, error) {
		return struct{}{}, handle(ctx, p, request)
	}
}

// forAll is for a request whose answer is the same for everyone who may make it.
func forAll[Request, Reply any](handle func(context.Context, Request) (Reply, error)) handler[Request, Reply] {
	return func(ctx context.Context, _ *access.Principal, request Request) (Reply, error) {
		return handle(ctx, request)
	}
}

// openDesk answers until ctx ends. Users with the role admin are in the store's account, and the others in their own.
func (c *controller) openDesk(ctx context.Context) error {
	desk := c.newDesk()
	failures := []error{desk.OpenToAdmin(ctx, c.control)}
	for _, hub := range c.userHubs {
		failures = append(failures, desk.OpenToUsers(ctx, hub))
	}
	return errors.Join(failures...)
}

// localUsersEvery is how soon a new account of the controller's machine gets its credential.
const localUsersEvery = 30 * time.Second

func (c *controller) serveLocalUsers(ctx context.Context) error {
	return c.gate.ServeLocalUsers(ctx, c.node.Name, c.node.PublicCredentials(c.node.Nearest(c.welcome.Load().Addresses)))
}
