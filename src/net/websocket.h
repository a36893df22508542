#pragma once

// Inside src/net only.

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

#include "net/channel.h"
#include "net/link.h"

namespace muster::net {

using HttpRequest = boost::beast::http::request<boost::beast::http::string_body>;

/// Answers an upgrade request, and calls `opened` if that succeeds.
void accept_link(Channel channel, const HttpRequest& request, std::function<void(std::shared_ptr<Link>)> opened);

}  // namespace muster::net
