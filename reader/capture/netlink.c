// SPDX-License-Identifier: GPL-2.0
#include "capture/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <iotrace.h>

#include "util/macros.h"

#define BUFFER_SIZE 32768

_Static_assert((NLA_HDRLEN + sizeof(struct iotrace_hook_state)) * IOTRACE_HOOKS_MAX <
		       BUFFER_SIZE - 512,
	       "the reply to a start must fit");

struct netlink {
	struct mnl_socket *socket;
	uint16_t family;
	uint32_t sequence;
	pthread_mutex_t lock;
	/* Holds every filter at its longest, or the state of every hook. */
	char buffer[BUFFER_SIZE] __attribute__((aligned(8)));
};

static int on_attribute(const struct nlattr *attribute, void *context)
{
	struct netlink_call *call = context;

	call->receive(call->context, &(struct netlink_attribute){
					     .type = mnl_attr_get_type(attribute),
					     .data = mnl_attr_get_payload(attribute),
					     .length = mnl_attr_get_payload_len(attribute),
				     });
	return MNL_CB_OK;
}

static int on_reply(const struct nlmsghdr *message, void *call)
{
	return mnl_attr_parse(message, GENL_HDRLEN, on_attribute, call);
}

static int on_error_attribute(const struct nlattr *attribute, void *context)
{
	struct netlink_call *call = context;

	if (mnl_attr_get_type(attribute) == NLMSGERR_ATTR_MSG)
		snprintf(call->complaint, sizeof(call->complaint), "%.*s",
			 (int)mnl_attr_get_payload_len(attribute), mnl_attr_get_str(attribute));
	return MNL_CB_OK;
}

static int on_acknowledgement(const struct nlmsghdr *message, void *call)
{
	const struct nlmsgerr *answer = mnl_nlmsg_get_payload(message);

	if ((message->nlmsg_flags & NLM_F_ACK_TLVS) && (message->nlmsg_flags & NLM_F_CAPPED))
		mnl_attr_parse(message, sizeof(*answer), on_error_attribute, call);
	errno = -answer->error;
	return answer->error ? MNL_CB_ERROR : MNL_CB_STOP;
}

static int exchange(struct netlink *netlink, struct netlink_call *call)
{
	static mnl_cb_t handlers[NLMSG_ERROR + 1] = { [NLMSG_ERROR] = on_acknowledgement };
	struct nlmsghdr *message = mnl_nlmsg_put_header(netlink->buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	int status = MNL_CB_OK;

	message->nlmsg_type = netlink->family;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	message->nlmsg_seq = ++netlink->sequence;
	header->cmd = call->command;
	for (unsigned int i = 0; i < call->attribute_count; i++) {
		const struct netlink_attribute *attribute = &call->attributes[i];

		if (attribute->length &&
		    !mnl_attr_put_check(message, sizeof(netlink->buffer), attribute->type,
					attribute->length, attribute->data))
			return -EMSGSIZE;
	}
	if (mnl_socket_sendto(netlink->socket, message, message->nlmsg_len) < 0)
		return -errno;
	while (status > MNL_CB_STOP) {
		ssize_t length = mnl_socket_recvfrom(netlink->socket, netlink->buffer,
						     sizeof(netlink->buffer));

		if (length < 0 && errno == EINTR)
			continue;
		if (length < 0)
			return -errno;
		status = mnl_cb_run2(netlink->buffer, length, netlink->sequence,
				     mnl_socket_get_portid(netlink->socket), on_reply, call,
				     handlers, ARRAY_SIZE(handlers));
	}
	return status == MNL_CB_ERROR ? -errno : 0;
}

int netlink_call(struct netlink *netlink, struct netlink_call *call)
{
	int error;

	pthread_mutex_lock(&netlink->lock);
	error = exchange(netlink, call);
	pthread_mutex_unlock(&netlink->lock);
	return error;
}

static void receive_family(void *family, const struct netlink_attribute *attribute)
{
	if (attribute->type == CTRL_ATTR_FAMILY_ID && attribute->length == sizeof(uint16_t))
		memcpy(family, attribute->data, sizeof(uint16_t));
}

static int connect_family(struct netlink *netlink, const char *family)
{
	const struct netlink_attribute name = { CTRL_ATTR_FAMILY_NAME, family, strlen(family) + 1 };
	struct netlink_call call = { CTRL_CMD_GETFAMILY, &name, 1, receive_family,
				     &netlink->family };
	int on = 1;

	netlink->socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_setsockopt(netlink->socket, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(netlink->socket, NETLINK_CAP_ACK, &on, sizeof(on)))
		return -errno;
	netlink->family = GENL_ID_CTRL;
	return netlink_call(netlink, &call);
}

int netlink_open(struct netlink **result, const char *family)
{
	struct netlink *netlink = calloc(1, sizeof(*netlink));
	int error;

	if (!netlink)
		return -ENOMEM;
	pthread_mutex_init(&netlink->lock, NULL);
	error = connect_family(netlink, family);
	if (error)
		netlink_close(netlink);
	else
		*result = netlink;
	return error;
}

void netlink_close(struct netlink *netlink)
{
	if (netlink && netlink->socket)
		mnl_socket_close(netlink->socket);
	free(netlink);
}
