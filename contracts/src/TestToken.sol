// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// @title A worthless token for the demo and for trials
contract TestToken is ERC20 {
    constructor(uint256 supply) ERC20("Teamlore Test Token", "TEST") {
        _mint(msg.sender, supply);
    }
}
